package dev.firepit.egress.gateway;

import dev.firepit.base.rule.HostName;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.egress.secret.LeafCertificates;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/** Terminates guests' TLS, with a certificate from the installation's CA for whichever host they name. */
final class GuestTls {
    static final String HTTP_2 = "h2";
    static final String HTTP_1 = "http/1.1";

    private final CertificateAuthority authority;
    private @Nullable SSLContext context;

    GuestTls(CertificateAuthority authority) {
        this.authority = authority;
    }

    SSLEngine engineFor(HostName host) {
        // Pass the host as the engine's peer host, which is the only value here that a key manager can read.
        SSLEngine engine = context().createSSLEngine(host.text(), 0);
        engine.setUseClientMode(false);
        engine.setHandshakeApplicationProtocolSelector((_, offered) ->
                Stream.of(HTTP_2, HTTP_1).filter(offered::contains).findFirst().orElse(""));
        return engine;
    }

    private synchronized SSLContext context() {
        if (context == null) {
            context = LeafCertificates.serverContext(authority, SSLEngine::getPeerHost);
        }
        return context;
    }
}
