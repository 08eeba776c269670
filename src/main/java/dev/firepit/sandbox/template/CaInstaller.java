package dev.firepit.sandbox.template;

import static dev.firepit.sandbox.template.CommandDefaults.ROOT;

import dev.firepit.egress.secret.Certificates;
import dev.firepit.vm.agent.GuestFiles;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes a guest trust the installation's CA, whichever distribution it has, if any. */
final class CaInstaller {
    private static final String BUNDLE = "/etc/ssl/certs/ca-certificates.crt";

    /** Debian and Alpine include this file when they regenerate the bundle. */
    private static final String OWN_FILE = "/usr/local/share/ca-certificates/firepit.crt";

    /** Fedora and related distributions include this folder when they regenerate the bundle. */
    private static final String ANCHORS = "/etc/pki/ca-trust/source/anchors";

    private static final List<String> OTHER_BUNDLES =
            List.of("/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem");
    private static final int MAX_PYTHONS = 8;

    /** For programs that bring CAs of their own: Node.js, requests, pip, httpx, uv and others. */
    static final Map<String, String> ENVIRONMENT =
            Map.of("SSL_CERT_FILE", BUNDLE, "REQUESTS_CA_BUNDLE", BUNDLE, "NODE_EXTRA_CA_CERTS", OWN_FILE);

    private final GuestFiles files;
    private final String pem;

    CaInstaller(GuestFiles files, String pem) {
        this.files = files;
        this.pem = pem;
    }

    void install(CommandDefaults defaults) {
        if (!addTo(BUNDLE)) {
            // The new bundle needs the public roots too. Otherwise programs would reject every site whose TLS the
            // gateway passes through.
            String roots = OTHER_BUNDLES.stream()
                    .flatMap(path -> files.readText(ROOT, path).stream())
                    .findFirst()
                    .orElseGet(CaInstaller::rootsOfThisHost);
            files.writeText(ROOT, BUNDLE, roots + "\n" + pem);
        }
        files.writeText(ROOT, OWN_FILE, pem);
        if (files.find(ROOT, ANCHORS).isPresent()) {
            files.writeText(ROOT, ANCHORS + "/firepit.crt", pem);
        }
        files.writeText(
                ROOT,
                "/etc/sudoers.d/firepit",
                "Defaults env_keep += \"%s\"\n".formatted(String.join(" ", new TreeSet<>(ENVIRONMENT.keySet()))));
        OTHER_BUNDLES.forEach(this::addTo);
        ENVIRONMENT.keySet().stream()
                .flatMap(name -> Stream.ofNullable(defaults.env().get(name)))
                .filter(path -> path.startsWith("/"))
                .forEach(this::addTo);
        prefixes(defaults).flatMap(this::certifiBundles).forEach(this::addTo);
    }

    /** Appends the CA to a bundle unless it is already there, and returns whether the bundle exists. */
    private boolean addTo(String path) {
        Optional<String> bundle = files.readText(ROOT, path);
        bundle.filter(text -> !text.contains(pem.strip()))
                .ifPresent(text -> files.writeText(ROOT, path, text + "\n" + pem));
        return bundle.isPresent();
    }

    /** The prefixes where Python may be installed: the system's, those on the PATH, and the project's {@code .venv}. */
    private static Stream<String> prefixes(CommandDefaults defaults) {
        Stream<String> onPath = Stream.of(
                        defaults.env().getOrDefault("PATH", "").split(":", -1))
                .filter(folder -> folder.startsWith("/") && folder.endsWith("/bin"))
                .map(folder -> folder.substring(0, folder.length() - "/bin".length()));
        Stream<String> ofProject = Stream.ofNullable(defaults.workdir()).map(folder -> folder + "/.venv");
        return Stream.of(Stream.of("/usr", "/usr/local"), onPath, ofProject)
                .flatMap(part -> part)
                .filter(prefix -> !prefix.isEmpty())
                .distinct();
    }

    private Stream<String> certifiBundles(String prefix) {
        if (files.find(ROOT, prefix + "/lib/.").isEmpty()) {
            return Stream.empty();
        }
        return files.list(ROOT, prefix + "/lib").stream()
                .filter(entry -> entry.name().startsWith("python3"))
                .limit(MAX_PYTHONS)
                .flatMap(python -> Stream.of("site", "dist")
                        .map(kind ->
                                "%s/lib/%s/%s-packages/certifi/cacert.pem".formatted(prefix, python.name(), kind)));
    }

    private static String rootsOfThisHost() {
        return Certificates.systemAuthorities().stream().map(Certificates::pem).collect(Collectors.joining());
    }
}
