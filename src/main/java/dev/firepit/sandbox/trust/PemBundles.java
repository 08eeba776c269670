package dev.firepit.sandbox.trust;

import static dev.firepit.sandbox.trust.GuestTrust.ROOT;

import dev.firepit.egress.secret.Certificates;
import dev.firepit.vm.agent.GuestFiles;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Adds CAs to the PEM bundles of a guest's Python and of its distribution, whichever that is, if any. */
final class PemBundles {
    static final String BUNDLE = "/etc/ssl/certs/ca-certificates.crt";

    /** Debian and Alpine include this folder when they regenerate the bundle. Each file must hold one certificate. */
    private static final String LOCAL = "/usr/local/share/ca-certificates";

    /** Fedora and related distributions include this folder when they regenerate the bundle. */
    private static final String ANCHORS = "/etc/pki/ca-trust/source/anchors";

    private static final List<String> OTHER_BUNDLES =
            List.of("/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem");
    private static final int MAX_PYTHONS = 8;

    private final GuestFiles files;
    private final List<String> pems;

    PemBundles(GuestFiles files, List<X509Certificate> authorities) {
        this.files = files;
        pems = authorities.stream().map(Certificates::pem).toList();
    }

    /** The file of the CA at this index, which for the installation's is 0. */
    static String fileOf(int index) {
        return LOCAL + "/" + nameOf(index);
    }

    private static String nameOf(int index) {
        return index == 0 ? "firepit.crt" : "firepit-operator-%d.crt".formatted(index);
    }

    void install(Map<String, String> env, List<String> prefixes) {
        if (!addTo(BUNDLE)) {
            // The new bundle needs the public roots too. Otherwise programs would reject every site whose TLS the
            // gateway passes through.
            String roots = OTHER_BUNDLES.stream()
                    .flatMap(path -> files.readText(ROOT, path).stream())
                    .findFirst()
                    .orElseGet(PemBundles::rootsOfThisHost);
            files.writeText(ROOT, BUNDLE, roots + "\n" + missingFrom(roots));
        }
        boolean hasAnchors = files.find(ROOT, ANCHORS).isPresent();
        for (int i = 0; i < pems.size(); i++) {
            GuestTrust.ensure(files, fileOf(i), pems.get(i));
            if (hasAnchors) {
                GuestTrust.ensure(files, ANCHORS + "/" + nameOf(i), pems.get(i));
            }
        }
        OTHER_BUNDLES.forEach(this::addTo);
        TrustVariables.OF_BUNDLES.stream()
                .flatMap(name -> Stream.ofNullable(env.get(name)))
                .filter(path -> path.startsWith("/"))
                .forEach(this::addTo);
        prefixes.stream().flatMap(this::certifiBundles).forEach(this::addTo);
    }

    /** Appends the CAs that a bundle lacks, and returns whether the bundle exists. */
    private boolean addTo(String path) {
        Optional<String> bundle = files.readText(ROOT, path);
        bundle.filter(text -> !missingFrom(text).isEmpty())
                .ifPresent(text -> files.writeText(ROOT, path, text + "\n" + missingFrom(text)));
        return bundle.isPresent();
    }

    private String missingFrom(String bundle) {
        return pems.stream().filter(pem -> !bundle.contains(pem.strip())).collect(Collectors.joining());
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
