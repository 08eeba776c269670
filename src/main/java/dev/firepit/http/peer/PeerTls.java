package dev.firepit.http.peer;

import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.egress.secret.LeafCertificates;
import jakarta.inject.Singleton;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;

/** TLS between hosts. Each end shows a certificate that only a holder of the master key can have. */
@Singleton
public final class PeerTls {
    static final String PROTOCOL = "TLSv1.3";

    private final SSLContext context;

    PeerTls(CertificateAuthority authority) {
        context = LeafCertificates.peerContext(authority);
    }

    /**
     * For a connection that asked for {@link Certificates#PEER_NAME}. The engine requires a peer's certificate before
     * it passes any data.
     */
    public SSLEngine accepting() {
        SSLEngine engine = context.createSSLEngine();
        engine.setUseClientMode(false);
        engine.setNeedClientAuth(true);
        engine.setEnabledProtocols(new String[] {PROTOCOL});
        return engine;
    }

    SSLContext context() {
        return context;
    }
}
