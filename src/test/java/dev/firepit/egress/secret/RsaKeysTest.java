package dev.firepit.egress.secret;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.FirepitException;
import java.security.KeyPairGenerator;
import java.util.Base64;
import java.util.List;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.junit.jupiter.api.Test;

/** A GitHub App's key, as people save and paste it. */
class RsaKeysTest {
    private static String pem(String label, byte[] der) {
        return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
                .formatted(label, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der));
    }

    private static byte[] newKey(String algorithm, int bits) throws Exception {
        var generator = KeyPairGenerator.getInstance(algorithm);
        generator.initialize(bits);
        return generator.generateKeyPair().getPrivate().getEncoded();
    }

    @Test
    void everySpellingOfAKeyIsTheSameKey() throws Exception {
        byte[] der = newKey("RSA", 2048);
        String pkcs1 = pem(
                "RSA PRIVATE KEY",
                PrivateKeyInfo.getInstance(der).getPrivateKey().getOctets());
        for (String text : List.of(
                pem("PRIVATE KEY", der),
                pkcs1,
                "\ufeff" + pkcs1.replace("\n", "\r\n"),
                pkcs1.replace("\n", ""),
                pkcs1.replace("\n", " "),
                "\"" + pkcs1.replace("\n", "\\n") + "\"")) {
            assertThat(RsaKeys.parse(RsaKeys.normalize("key", text)).getEncoded())
                    .isEqualTo(der);
        }
    }

    @Test
    void anythingElseIsRefused() throws Exception {
        String whole = pem("PRIVATE KEY", newKey("RSA", 2048));
        for (String text : List.of(
                "",
                whole.substring(0, 500),
                whole.substring(0, 500) + whole.substring(565),
                whole.replace("PRIVATE", "ENCRYPTED PRIVATE"),
                pem("RSA PRIVATE KEY", new byte[9]),
                pem("PRIVATE KEY", newKey("EC", 256)),
                pem("PRIVATE KEY", newKey("RSA", 1024)))) {
            assertThatThrownBy(() -> RsaKeys.normalize("key", text)).isInstanceOf(FirepitException.class);
        }
    }
}
