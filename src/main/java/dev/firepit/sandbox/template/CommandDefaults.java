package dev.firepit.sandbox.template;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.agent.GuestFiles;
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
public record CommandDefaults(
        Map<String, String> env,
        String user,
        boolean stepsAsRoot,
        @Nullable String workdir,
        boolean hasBash) {
    public static final String ROOT = "root";
    public static final CommandDefaults OF_BASE = new CommandDefaults(Map.of(), "user", true, null, true);

    /** Read by a script that {@link GuestSetup} leaves in the guest. */
    static final String PATH_AT_LOGIN = "FIREPIT_PATH";

    public CommandDefaults {
        env = Map.copyOf(env);
    }

    /** A command's variables: the CA's, the template's over those, and each of these over all before it. */
    public Map<String, String> environment(List<Map<String, String>> layers) {
        var merged = new HashMap<>(CaInstaller.ENVIRONMENT);
        merged.putAll(env);
        layers.forEach(merged::putAll);
        if (env.containsKey("PATH")) {
            merged.put(PATH_AT_LOGIN, merged.get("PATH"));
        }
        return merged;
    }

    public CommandDefaults withEnv(Map<String, String> more) {
        var merged = new HashMap<>(env);
        merged.putAll(more);
        return new CommandDefaults(merged, user, stepsAsRoot, workdir, hasBash);
    }

    public CommandDefaults withUser(String name) {
        return new CommandDefaults(env, name, false, workdir, hasBash);
    }

    public CommandDefaults withWorkdir(@Nullable String path) {
        return new CommandDefaults(env, user, stepsAsRoot, path, hasBash);
    }

    /** Bash where the guest has it. */
    public String shell(GuestFiles files) {
        return hasBash ? "/bin/bash" : findShell(files);
    }

    public static String findShell(GuestFiles files) {
        return files.find(ROOT, "/bin/bash").isPresent() ? "/bin/bash" : "/bin/sh";
    }

    public String toColumn() {
        return new String(StoredJson.bytes(this), UTF_8);
    }

    public static CommandDefaults ofColumn(String json) {
        return StoredJson.ofColumn(json, CommandDefaults.class);
    }
}
