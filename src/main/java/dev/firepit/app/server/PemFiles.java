package dev.firepit.app.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.secret.Certificates;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;

/**
 * The operator's TLS certificate and key. If the files don't make a working pair, as in the middle of a renewal, the
 * last good pair stays in use.
 */
final class PemFiles {
    private final Path certificateFile;
    private final Path keyFile;
    private volatile SSLContext context;
    private List<X509Certificate> chain;

    private PemFiles(Settings settings) {
        certificateFile = settings.tls().certificateFile().orElseThrow();
        keyFile = settings.tls().keyFile().orElseThrow();
        chain = Certificates.readFile(certificateFile);
        context = load(chain);
    }

    static Optional<PemFiles> of(Settings settings) {
        boolean certificate = settings.tls().certificateFile().isPresent();
        if (certificate != settings.tls().keyFile().isPresent()) {
            throw settings.refuse(
                    certificate ? "tls.key-file" : "tls.certificate-file",
                    "a PEM file, since the other of the pair is set");
        }
        return certificate ? Optional.of(new PemFiles(settings)) : Optional.empty();
    }

    SSLContext context() {
        return context;
    }

    void reloadIfChanged() {
        List<X509Certificate> current = Certificates.readFile(certificateFile);
        if (!current.equals(chain)) {
            context = load(current);
            chain = current;
        }
    }

    private SSLContext load(List<X509Certificate> certificates) {
        if (certificates.isEmpty()) {
            throw refuse(certificateFile, "is missing, or holds something other than PEM certificates");
        }
        try {
            PrivateKey key = readKey();
            if (!isKeyOf(key, certificates.getFirst())) {
                throw refuse(keyFile, "isn't the key of the first certificate in " + certificateFile);
            }
            return Certificates.serverContext(key, certificates);
        } catch (IOException | GeneralSecurityException | IllegalStateException e) {
            throw refuse(keyFile, "can't be used: " + e.getMessage());
        }
    }

    private PrivateKey readKey() throws IOException {
        String text = new String(Files.readAllBytes(keyFile), UTF_8).replace("\ufeff", "");
        try (var parser = new PEMParser(new StringReader(text))) {
            for (Object found = parser.readObject(); found != null; found = parser.readObject()) {
                if ((found instanceof PEMKeyPair pair ? pair.getPrivateKeyInfo() : found)
                        instanceof PrivateKeyInfo key) {
                    return new JcaPEMKeyConverter().getPrivateKey(key);
                }
            }
        }
        throw refuse(keyFile, "holds no PEM private key, or one with a password");
    }

    private static boolean isKeyOf(PrivateKey key, X509Certificate certificate) throws GeneralSecurityException {
        if (!key.getAlgorithm().equals(certificate.getPublicKey().getAlgorithm())) {
            return false;
        }
        var signature = Signature.getInstance(
                switch (key.getAlgorithm()) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> key.getAlgorithm();
                });
        signature.initSign(key);
        byte[] signed = signature.sign();
        signature.initVerify(certificate.getPublicKey());
        return signature.verify(signed);
    }

    private static FirepitException refuse(Path file, String problem) {
        return new FirepitException(ErrorCode.BAD_SETTING, "the server's TLS file %s %s".formatted(file, problem));
    }
}
