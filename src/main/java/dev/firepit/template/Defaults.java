package dev.firepit.template;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.guest.GuestFiles;
import dev.firepit.host.Json;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a template says of the commands in its sandboxes.
 *
 * @param user whom they run as
 * @param stepsAsRoot whether the steps of a template that is built on this one begin as root instead
 * @param workdir where they start, in place of the user's home
 * @param hasBash false if the shell has to be looked for
 */
@RegisterForReflection
public record Defaults(
        Map<String, String> env,
        String user,
        boolean stepsAsRoot,
        @Nullable String workdir,
        boolean hasBash) {
    public static final String ROOT = "root";
    public static final Defaults OF_BASE = new Defaults(Map.of(), "user", true, null, true);

    /** Read by a script that {@link Furnishing} leaves in the guest. */
    static final String PATH_AT_LOGIN = "FIREPIT_PATH";

    public Defaults {
        env = Map.copyOf(env);
    }

    /** A command's variables: the CA's, the template's over those, and each of these over all before it. */
    public Map<String, String> environment(List<Map<String, String>> layers) {
        var merged = new HashMap<>(Trust.ENVIRONMENT);
        merged.putAll(env);
        layers.forEach(merged::putAll);
        if (env.containsKey("PATH")) {
            merged.put(PATH_AT_LOGIN, merged.get("PATH"));
        }
        return merged;
    }

    public Defaults withEnv(Map<String, String> more) {
        var merged = new HashMap<>(env);
        merged.putAll(more);
        return new Defaults(merged, user, stepsAsRoot, workdir, hasBash);
    }

    public Defaults withUser(String name) {
        return new Defaults(env, name, false, workdir, hasBash);
    }

    public Defaults withWorkdir(@Nullable String path) {
        return new Defaults(env, user, stepsAsRoot, path, hasBash);
    }

    /** Bash where the guest has it. */
    public String shell(GuestFiles files) {
        return hasBash ? "/bin/bash" : findShell(files);
    }

    public static String findShell(GuestFiles files) {
        return files.find(ROOT, "/bin/bash").isPresent() ? "/bin/bash" : "/bin/sh";
    }

    public String toColumn() {
        return new String(Json.bytes(this), UTF_8);
    }

    public static Defaults ofColumn(String json) {
        return Json.ofColumn(json, Defaults.class);
    }
}
