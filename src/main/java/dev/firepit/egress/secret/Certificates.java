package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.SystemCaBundle;
import dev.firepit.base.rule.HostName;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** Makes X.509 certificates, with P-256 keys and the extensions that strict verifiers insist on. */
public final class Certificates {
    static final Duration LEAF_LIFETIME = Duration.ofDays(30);

    /**
     * The name in every fleet host's certificate. It ends in a number, so it is no valid {@link HostName}, and a guest
     * can't obtain a certificate for it.
     */
    public static final String PEER_NAME = "peer.firepit.0";

    private static final Duration AUTHORITY_LIFETIME = Duration.ofDays(30 * 365);

    /** Certificates are valid from this long ago, in case a guest's clock is behind. */
    private static final Duration BACKDATING = Duration.ofDays(2);

    private Certificates() {}

    public static KeyPair newKeys() {
        try {
            var generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(new ECGenParameterSpec("secp256r1"));
            return generator.generateKeyPair();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has P-256", e);
        }
    }

    public static X509Certificate authority(KeyPair keys) {
        try {
            var name = new X500Name("O=Firepit,CN=Firepit CA %08x".formatted(new SecureRandom().nextInt()));
            return sign(
                    newBuilder(name, name, keys.getPublic(), AUTHORITY_LIFETIME)
                            .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                            .addExtension(
                                    Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign)),
                    keys.getPrivate());
        } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
            throw new IllegalStateException("can't make a CA", e);
        }
    }

    /** A server's certificate for this host alone. */
    public static X509Certificate leaf(
            HostName host, PublicKey key, X509Certificate authority, PrivateKey authorityKey) {
        var name = new GeneralName(host.isAddress() ? GeneralName.iPAddress : GeneralName.dNSName, host.text());
        return issue(
                "O=Firepit gateway",
                name,
                new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth),
                key,
                authority,
                authorityKey);
    }

    /**
     * A certificate for both ends of a connection between hosts. It is the only kind that can authenticate a client.
     */
    static X509Certificate peer(PublicKey key, X509Certificate authority, PrivateKey authorityKey) {
        var uses =
                new ExtendedKeyUsage(new KeyPurposeId[] {KeyPurposeId.id_kp_serverAuth, KeyPurposeId.id_kp_clientAuth});
        return issue(
                "O=Firepit host", new GeneralName(GeneralName.dNSName, PEER_NAME), uses, key, authority, authorityKey);
    }

    private static X509Certificate issue(
            String subject,
            GeneralName name,
            ExtendedKeyUsage uses,
            PublicKey key,
            X509Certificate authority,
            PrivateKey authorityKey) {
        try {
            var issuer =
                    X500Name.getInstance(authority.getSubjectX500Principal().getEncoded());
            var identifier = new JcaX509ExtensionUtils().createAuthorityKeyIdentifier(authority.getPublicKey());
            return sign(
                    newBuilder(issuer, new X500Name(subject), key, LEAF_LIFETIME)
                            .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
                            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
                            .addExtension(Extension.extendedKeyUsage, false, uses)
                            .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(name))
                            .addExtension(Extension.authorityKeyIdentifier, false, identifier),
                    authorityKey);
        } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
            throw new IllegalStateException("can't issue a certificate for " + name.getName(), e);
        }
    }

    public static String pem(X509Certificate certificate) {
        try {
            String lines = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(certificate.getEncoded());
            return "-----BEGIN CERTIFICATE-----\n" + lines + "\n-----END CERTIFICATE-----\n";
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("a certificate that was read can be written", e);
        }
    }

    /** Takes PEM or DER. */
    public static List<X509Certificate> read(byte[] encoded) throws CertificateException {
        return CertificateFactory.getInstance("X.509").generateCertificates(new ByteArrayInputStream(encoded)).stream()
                .map(X509Certificate.class::cast)
                .toList();
    }

    /** A TLS client's context that trusts these alone. */
    public static SSLContext clientContext(List<X509Certificate> authorities) {
        return clientContext(authorities, new KeyManager[0]);
    }

    static SSLContext clientContext(List<X509Certificate> authorities, KeyManager[] keyManagers) {
        try {
            var context = SSLContext.getInstance("TLS");
            context.init(keyManagers, trustManagers(authorities), null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has TLS", e);
        }
    }

    public static TrustManager[] trustManagers(List<X509Certificate> authorities) {
        try {
            var store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            for (X509Certificate authority : authorities) {
                store.setCertificateEntry(String.valueOf(store.size()), authority);
            }
            var trust = TrustManagerFactory.getInstance("PKIX");
            trust.init(store);
            return trust.getTrustManagers();
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("every JDK has TLS", e);
        }
    }

    private static X509v3CertificateBuilder newBuilder(
            X500Name issuer, X500Name subject, PublicKey key, Duration lifetime)
            throws GeneralSecurityException, IOException {
        Instant now = Instant.now();
        var serial = new BigInteger(127, new SecureRandom()).add(BigInteger.ONE);
        return new JcaX509v3CertificateBuilder(
                        issuer, serial, Date.from(now.minus(BACKDATING)), Date.from(now.plus(lifetime)), subject, key)
                .addExtension(
                        Extension.subjectKeyIdentifier,
                        false,
                        new JcaX509ExtensionUtils().createSubjectKeyIdentifier(key));
    }

    private static X509Certificate sign(X509v3CertificateBuilder builder, PrivateKey signer)
            throws GeneralSecurityException, IOException, OperatorCreationException {
        return read(builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(signer))
                        .getEncoded())
                .getFirst();
    }

    /** A TLS server's context for one chain. */
    public static SSLContext serverContext(PrivateKey key, List<X509Certificate> chain)
            throws GeneralSecurityException, IOException {
        var store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        store.setKeyEntry("server", key, new char[0], chain.toArray(X509Certificate[]::new));
        var managers = KeyManagerFactory.getInstance("SunX509");
        managers.init(store, new char[0]);
        var context = SSLContext.getInstance("TLS");
        context.init(managers.getKeyManagers(), new TrustManager[0], null);
        return context;
    }

    /** Reads the certificates in a file. Returns none if it is missing or malformed. */
    public static List<X509Certificate> readFile(Path file) {
        try {
            return read(new String(Files.readAllBytes(file), UTF_8)
                    .replace("\ufeff", "")
                    .getBytes(UTF_8));
        } catch (IOException | CertificateException e) {
            return List.of();
        }
    }

    /** The CAs that this machine trusts. */
    public static List<X509Certificate> systemAuthorities() {
        return SystemCaBundle.find().map(Certificates::readFile).orElse(List.of());
    }
}
