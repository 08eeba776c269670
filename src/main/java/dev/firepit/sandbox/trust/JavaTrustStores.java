package dev.firepit.sandbox.trust;

import static dev.firepit.sandbox.trust.GuestTrust.ROOT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.host.HostFiles;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.vm.agent.GuestFiles;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Adds CAs to Java's trust stores, which are binary key stores. Their bytes are held as ISO 8859-1 text here. */
final class JavaTrustStores {
    static final String JAVA_HOME = "JAVA_HOME";

    /** The store of Debian's and Alpine's JDKs. It is made if it is missing, and those packages then add to it. */
    static final String SYSTEM_STORE = "/etc/ssl/certs/java/cacerts";

    private static final String PASSWORD = "changeit";
    private static final String JKS_MAGIC = "\u00fe\u00ed\u00fe\u00ed";

    /** A store's place in a JDK, in a JDK 8, and in a conda environment. */
    private static final List<String> PLACES =
            List.of("/lib/security/cacerts", "/jre/lib/security/cacerts", "/lib/jvm/lib/security/cacerts");

    private JavaTrustStores() {}

    static void install(
            GuestFiles files, List<X509Certificate> authorities, Map<String, String> env, List<String> prefixes) {
        List<X509Certificate> trusted =
                Stream.concat(authorities.stream(), bundled(files).stream()).toList();
        withAdded(files.readText(ROOT, SYSTEM_STORE), trusted)
                .ifPresent(store -> files.writeText(ROOT, SYSTEM_STORE, store));
        Stream.concat(Stream.ofNullable(env.get(JAVA_HOME)).filter(home -> home.startsWith("/")), prefixes.stream())
                .distinct()
                .flatMap(home -> PLACES.stream().map(place -> home + place))
                .forEach(path -> files.readText(ROOT, path)
                        .flatMap(store -> withAdded(Optional.of(store), authorities))
                        .ifPresent(store -> files.writeText(ROOT, path, store)));
    }

    /** The system's roots, which Java needs for the sites whose TLS the gateway passes through. */
    private static List<X509Certificate> bundled(GuestFiles files) {
        try {
            return Certificates.read(
                    files.readText(ROOT, PemBundles.BUNDLE).orElse("").getBytes(ISO_8859_1));
        } catch (CertificateException e) {
            return Certificates.systemAuthorities();
        }
    }

    /**
     * Returns the store with the certificates added, as JKS, which every version of Java reads. The result is empty if
     * the store has them all, or if rewriting it would lose something: it has keys, or needs a password to be read.
     */
    static Optional<String> withAdded(Optional<String> existing, List<X509Certificate> certificates) {
        try {
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            var present = new HashSet<Certificate>();
            if (existing.isPresent()) {
                KeyStore old = KeyStore.getInstance(existing.get().startsWith(JKS_MAGIC) ? "JKS" : "PKCS12");
                // With no password, the JDK derives no key, so the guest can't choose how long this takes.
                old.load(new ByteArrayInputStream(existing.get().getBytes(ISO_8859_1)), null);
                List<String> aliases = Collections.list(old.aliases());
                for (String alias : aliases) {
                    if (!old.isCertificateEntry(alias)) {
                        return Optional.empty();
                    }
                    store.setCertificateEntry(alias, old.getCertificate(alias));
                    present.add(old.getCertificate(alias));
                }
                if (aliases.isEmpty() && !existing.get().startsWith(JKS_MAGIC)) {
                    return Optional.empty();
                }
            }
            if (present.containsAll(certificates)) {
                return Optional.empty();
            }
            for (X509Certificate certificate : certificates) {
                if (present.add(certificate)) {
                    String digest = HostFiles.sha256(certificate.getEncoded());
                    store.setCertificateEntry("firepit:" + digest.substring(0, 16), certificate);
                }
            }
            var bytes = new ByteArrayOutputStream();
            store.store(bytes, PASSWORD.toCharArray());
            return Optional.of(bytes.toString(ISO_8859_1));
        } catch (GeneralSecurityException | IOException | RuntimeException e) {
            // The file is the guest's, and the JDK's parsers throw unchecked exceptions too for a damaged one.
            return Optional.empty();
        }
    }
}
