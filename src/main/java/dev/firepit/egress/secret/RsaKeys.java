package dev.firepit.egress.secret;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.interfaces.RSAPrivateKey;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bouncycastle.asn1.DERNull;
import org.bouncycastle.asn1.pkcs.PKCSObjectIdentifiers;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.AlgorithmIdentifier;

/** Reads RSA private keys in PEM: PKCS #1, as GitHub issues them, or PKCS #8. */
final class RsaKeys {
    private static final int MAX_PEM_LENGTH = 16 * 1024;
    private static final int MIN_BITS = 2048;
    private static final Pattern PEM =
            Pattern.compile("-----BEGIN (RSA )?PRIVATE KEY-----([^-]+)-----END (?:RSA )?PRIVATE KEY-----");

    private RsaKeys() {}

    /**
     * Returns the key in PKCS #8. It also takes a key whose line breaks were lost or written as {@code \n}, as happens
     * in forms and in environment files.
     */
    static String normalize(String field, String pem) {
        try {
            RSAPrivateKey key = parse(pem);
            if (key.getModulus().bitLength() < MIN_BITS) {
                throw FirepitException.invalid(field, "must be an RSA key of at least %d bits".formatted(MIN_BITS));
            }
            return "-----BEGIN PRIVATE KEY-----" + Base64.getEncoder().encodeToString(key.getEncoded())
                    + "-----END PRIVATE KEY-----";
        } catch (GeneralSecurityException e) {
            throw FirepitException.invalid(
                    field, "must be the whole of an RSA private key's .pem file, without a password");
        }
    }

    static RSAPrivateKey parse(String pem) throws GeneralSecurityException {
        Matcher parts = PEM.matcher(pem);
        if (pem.length() > MAX_PEM_LENGTH || !parts.find()) {
            throw new GeneralSecurityException("the text holds no private key");
        }
        try {
            byte[] der = Base64.getDecoder().decode(parts.group(2).replaceAll("\\s|\\\\[rn]", ""));
            if (parts.group(1) != null) {
                var rsa = new AlgorithmIdentifier(PKCSObjectIdentifiers.rsaEncryption, DERNull.INSTANCE);
                der = new PrivateKeyInfo(rsa, der).getEncoded();
            }
            return (RSAPrivateKey) KeyFactory.getInstance("RSA").generatePrivate(new PKCS8EncodedKeySpec(der));
        } catch (IOException | IllegalArgumentException e) {
            throw new GeneralSecurityException("the private key is malformed", e);
        }
    }
}
