package dev.firepit.sandbox.trust;

import static dev.firepit.sandbox.trust.GuestTrust.ROOT;

import dev.firepit.egress.secret.Certificates;
import dev.firepit.vm.agent.GuestFiles;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes Chromium and Chrome trust CAs. They read neither the system's bundle nor any variable. */
final class ChromiumTrust {
    private static final List<String> POLICY_FOLDERS =
            List.of("/etc/chromium", "/etc/opt/chrome", "/etc/opt/chrome_for_testing");

    /** p11-kit's module, which gives NSS the certificates of PEM files, in Debian, Fedora and Alpine. */
    private static final List<String> TRUST_MODULES = List.of(
            "/usr/lib/x86_64-linux-gnu/pkcs11/p11-kit-trust.so",
            "/usr/lib64/pkcs11/p11-kit-trust.so",
            "/usr/lib/pkcs11/p11-kit-trust.so");

    /** Relative to a user's home. Chromium prefers the first if it exists. */
    private static final String NSS_FOLDER = ".pki/nssdb";

    private static final String NEWER_NSS_FOLDER = ".local/share/pki/nssdb";
    private static final String MODULE_NAME = "name=Firepit\n";

    private ChromiumTrust() {}

    static void install(GuestFiles files, List<X509Certificate> authorities, String user) {
        String policy = authorities.stream()
                .map(authority -> Certificates.pem(authority).replaceAll("-----.*|\n", ""))
                .collect(Collectors.joining("\", \"", "{\"CACertificates\": [\"", "\"]}\n"));
        POLICY_FOLDERS.forEach(folder -> GuestTrust.ensure(files, folder + "/policies/managed/firepit.json", policy));

        // The headless shell, which Playwright runs, reads no policy. It does read the user's NSS database.
        String paths = IntStream.range(0, authorities.size())
                .mapToObj(PemBundles::fileOf)
                .collect(Collectors.joining(":"));
        TRUST_MODULES.stream()
                .filter(module -> files.find(ROOT, module).isPresent())
                .findFirst()
                .map(module -> "library=%s\n%sparameters=paths=%s\n\n".formatted(module, MODULE_NAME, paths))
                .ifPresent(entry -> Stream.of(ROOT, user).distinct().forEach(name -> addModule(files, name, entry)));
    }

    /** NSS's list of modules has an empty line after each. */
    private static void addModule(GuestFiles files, String name, String entry) {
        String user = GuestFiles.withoutPermissionChecks(name);
        if (files.find(user, ".").isEmpty()) {
            return;
        }
        boolean newer = files.find(user, NSS_FOLDER).isEmpty()
                && files.find(user, NEWER_NSS_FOLDER).isPresent();
        String list = (newer ? NEWER_NSS_FOLDER : NSS_FOLDER) + "/pkcs11.txt";
        String text = files.readText(user, list).orElse("");
        if (!text.contains(entry)) {
            String others = Stream.of(text.split("\n\n", -1))
                    .filter(module -> !module.isBlank() && !module.contains(MODULE_NAME))
                    .map(module -> module.strip() + "\n\n")
                    .collect(Collectors.joining());
            files.writeText(user, list, others + entry);
        }
    }
}
