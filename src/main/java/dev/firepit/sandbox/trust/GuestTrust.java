package dev.firepit.sandbox.trust;

import dev.firepit.base.settings.Settings;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.vm.agent.GuestFiles;
import jakarta.inject.Singleton;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Installs the CAs that a guest must trust. The installation's signs what the gateway inspects. Those in
 * {@code egress.ca-file} sign servers that the guest verifies itself when the gateway passes TLS through.
 */
@Singleton
public final class GuestTrust {
    static final String ROOT = "root";

    /** The installation's CA comes first. */
    private final List<X509Certificate> authorities;

    GuestTrust(Settings settings, CertificateAuthority authority) {
        authorities = Stream.concat(
                        Stream.of(authority.certificate()),
                        settings.egress().caFile().stream().flatMap(file -> Certificates.readFile(file).stream()))
                .distinct()
                .toList();
    }

    /** All of the CAs. A template's snapshot is obsolete once this changes. */
    public String pem() {
        return authorities.stream().map(Certificates::pem).collect(Collectors.joining());
    }

    /** Prepares the guest for commands that have this user, these variables and this folder. It is idempotent. */
    public void install(GuestFiles files, String user, Map<String, String> env, @Nullable String workdir) {
        List<String> prefixes = prefixes(env, workdir);
        new PemBundles(files, authorities).install(env, prefixes);
        JavaTrustStores.install(files, authorities, env, prefixes);
        ChromiumTrust.install(files, authorities, user);
        ContainerTrust.install(files);
        TrustVariables.install(files, env);
    }

    /** Where a language may be installed: the system's prefixes, those on the PATH, and the project's {@code .venv}. */
    private static List<String> prefixes(Map<String, String> env, @Nullable String workdir) {
        Stream<String> onPath = Stream.of(env.getOrDefault("PATH", "").split(":", -1))
                .filter(folder -> folder.startsWith("/") && folder.endsWith("/bin"))
                .map(folder -> folder.substring(0, folder.length() - "/bin".length()));
        Stream<String> ofProject = Stream.ofNullable(workdir).map(folder -> folder + "/.venv");
        return Stream.of(Stream.of("/usr", "/usr/local"), onPath, ofProject)
                .flatMap(part -> part)
                .filter(prefix -> !prefix.isEmpty())
                .distinct()
                .toList();
    }

    /** Writes one of Firepit's own files unless it is up to date, so that a build step's disk doesn't change for it. */
    static void ensure(GuestFiles files, String path, String text) {
        if (files.readText(ROOT, path).filter(text::equals).isEmpty()) {
            files.writeText(ROOT, path, text);
        }
    }
}
