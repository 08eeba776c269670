package dev.firepit.sandbox.trust;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.egress.secret.Certificates;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** A guest's Java trust store gains the CAs, and never loses anything. */
class JavaTrustStoresTest {
    private final X509Certificate authority = Certificates.authority(Certificates.newKeys());

    private Optional<String> added(String store) {
        return JavaTrustStores.withAdded(Optional.of(store), List.of(authority));
    }

    private static KeyStore load(String store) throws GeneralSecurityException, IOException {
        KeyStore loaded = KeyStore.getInstance("JKS");
        loaded.load(new ByteArrayInputStream(store.getBytes(ISO_8859_1)), "changeit".toCharArray());
        return loaded;
    }

    @Test
    void thisJdksStoreKeepsItsEntriesAndGainsTheCaOnce() throws GeneralSecurityException, IOException {
        String before = Files.readString(Path.of(System.getProperty("java.home"), "lib/security/cacerts"), ISO_8859_1);

        String after = added(before).orElseThrow();

        assertThat(Collections.list(load(after).aliases()))
                .containsAll(Collections.list(load(before).aliases()))
                .hasSize(load(before).size() + 1);
        assertThat(load(after).getCertificateAlias(authority)).isNotNull();
        assertThat(added(after)).isEmpty();
    }

    @Test
    void aStoreThatIsEncryptedOrDamagedIsLeftAlone() throws GeneralSecurityException, IOException {
        KeyStore encrypted = KeyStore.getInstance("PKCS12");
        encrypted.load(null, null);
        encrypted.setCertificateEntry("own", Certificates.authority(Certificates.newKeys()));
        var bytes = new ByteArrayOutputStream();
        encrypted.store(bytes, "secret".toCharArray());
        assertThat(added(bytes.toString(ISO_8859_1))).isEmpty();

        String whole = JavaTrustStores.withAdded(
                        Optional.empty(), List.of(Certificates.authority(Certificates.newKeys())))
                .orElseThrow();
        for (int length = 0; length < whole.length() - 20; length++) {
            assertThat(added(whole.substring(0, length))).isEmpty();
        }
    }
}
