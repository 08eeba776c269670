package dev.firepit.sandbox.template;

import dev.firepit.base.host.StoredJson;
import dev.firepit.sandbox.trust.TrustVariables;
import dev.firepit.vm.agent.GuestFiles;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A template's defaults for the commands that run in its sandboxes.
 *
 * @param user whom they run as
 * @param stepsAsRoot whether the build steps of a template that is based on this one run as root by default
 * @param workdir where they start, in place of the user's home
 * @param hasBash true if the guest is known to have Bash, and false if the shell must be looked up
 */
@RegisterForReflection
public record CommandDefaults(
        Map<String, String> env,
        String user,
        boolean stepsAsRoot,
        @Nullable String workdir,
        boolean hasBash) {
    public static final String ROOT = "root";
    public static final String DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    public static final CommandDefaults OF_BASE = new CommandDefaults(Map.of(), "user", true, null, true);

    /** A copy of PATH, which the login script from {@link GuestSetup} restores after {@code /etc/profile} has run. */
    static final String PATH_AT_LOGIN = "FIREPIT_PATH";

    public CommandDefaults {
        env = Map.copyOf(env);
    }

    /** Merges a command's variables. The template's override the CA's, and each layer overrides all before it. */
    public Map<String, String> environment(List<Map<String, String>> layers) {
        var merged = new HashMap<>(TrustVariables.defaultsFor(env));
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

    /** The shell for scripts: Bash if the guest has it, and {@code /bin/sh} otherwise. */
    public String shell(GuestFiles files) {
        return hasBash ? "/bin/bash" : findShell(files);
    }

    public static String findShell(GuestFiles files) {
        return files.find(ROOT, "/bin/bash").isPresent() ? "/bin/bash" : "/bin/sh";
    }

    public static CommandDefaults ofColumn(String json) {
        return StoredJson.ofColumn(json, CommandDefaults.class);
    }
}
