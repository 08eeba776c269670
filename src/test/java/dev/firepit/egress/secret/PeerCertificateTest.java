package dev.firepit.egress.secret;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.rule.HostName;
import java.security.KeyPair;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.Test;

/** Only a fleet's hosts can get a certificate that authenticates them to each other. */
class PeerCertificateTest {
    @Test
    void noGuestOrClientCanAskForTheHostsName() {
        assertThat(HostName.parse(Certificates.PEER_NAME)).isEmpty();
    }

    @Test
    void onlyAHostsCertificateIsGoodForAClient() throws Exception {
        KeyPair signer = Certificates.newKeys();
        X509Certificate authority = Certificates.authority(signer);
        var key = Certificates.newKeys().getPublic();
        var store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        store.setCertificateEntry("authority", authority);
        var factory = TrustManagerFactory.getInstance("PKIX");
        factory.init(store);
        var trust = (X509TrustManager) factory.getTrustManagers()[0];
        X509Certificate site =
                Certificates.leaf(HostName.parse("a.test").orElseThrow(), key, authority, signer.getPrivate());

        trust.checkClientTrusted(new X509Certificate[] {Certificates.peer(key, authority, signer.getPrivate())}, "EC");
        assertThatThrownBy(() -> trust.checkClientTrusted(new X509Certificate[] {site}, "EC"))
                .isInstanceOf(CertificateException.class);
    }
}
