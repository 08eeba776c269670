package dev.firepit.sandbox.trust;

import static dev.firepit.sandbox.trust.GuestTrust.ROOT;

import dev.firepit.vm.agent.GuestFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The environment variables for programs that bring CAs of their own, including those that are installed later. */
public final class TrustVariables {
    /** Each of these names a PEM bundle. Bun reads Node.js's variable, and uv and cargo read OpenSSL's. */
    static final List<String> OF_BUNDLES = List.of(
            "SSL_CERT_FILE",
            "REQUESTS_CA_BUNDLE",
            "NODE_EXTRA_CA_CERTS",
            "DENO_CERT",
            "CONDA_SSL_VERIFY",
            "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH");

    private static final String JAVA_OPTIONS = "JAVA_TOOL_OPTIONS";

    private TrustVariables() {}

    /**
     * The defaults for a template that has these variables. They are also given to sandboxes from earlier versions, so
     * they may name only the bundle, which those have. Java uses its own store if the one that is named is missing.
     */
    public static Map<String, String> defaultsFor(Map<String, String> env) {
        var variables = new TreeMap<String, String>();
        OF_BUNDLES.forEach(name -> variables.put(name, PemBundles.BUNDLE));
        // The JVM announces this variable on stderr. A JDK whose place is known gets the CAs in its own store instead.
        if (!env.containsKey(JavaTrustStores.JAVA_HOME)) {
            variables.put(JAVA_OPTIONS, "-Djavax.net.ssl.trustStore=" + JavaTrustStores.SYSTEM_STORE);
        }
        return variables;
    }

    /** Passes the variables to processes that don't inherit them from a command: logins, sudo and systemd's units. */
    static void install(GuestFiles files, Map<String, String> env) {
        Map<String, String> variables = defaultsFor(env);
        GuestTrust.ensure(files, "/etc/profile.d/firepit-trust.sh", lines(variables, "export %1$s=\"${%1$s-%2$s}\"\n"));
        GuestTrust.ensure(
                files,
                "/etc/sudoers.d/firepit-trust",
                "Defaults env_keep += \"%s\"\n".formatted(String.join(" ", variables.keySet())));
        GuestTrust.ensure(
                files,
                "/etc/systemd/system.conf.d/firepit-trust.conf",
                "[Manager]\n" + lines(variables, "DefaultEnvironment=%s=%s\n"));
        // PAM reads this file, for `ssh HOST COMMAND` and cron jobs, which run no profile.
        String path = "/etc/environment";
        GuestTrust.ensure(files, path, merged(files.readText(ROOT, path).orElse(""), variables));
    }

    /** Replaces Firepit's lines in the text of /etc/environment, and leaves a variable that the image sets there. */
    static String merged(String text, Map<String, String> variables) {
        List<String> ours = lines(defaultsFor(Map.of()), "%s=%s\n").lines().toList();
        var kept = new ArrayList<>(
                text.lines().filter(line -> !ours.contains(line)).toList());
        variables.forEach((name, value) -> {
            if (kept.stream().noneMatch(line -> line.matches("\\s*(export\\s+)?" + name + "=.*"))) {
                kept.add(name + "=" + value);
            }
        });
        return String.join("\n", kept) + "\n";
    }

    private static String lines(Map<String, String> variables, String format) {
        return variables.entrySet().stream()
                .map(variable -> format.formatted(variable.getKey(), variable.getValue()))
                .collect(Collectors.joining());
    }
}
