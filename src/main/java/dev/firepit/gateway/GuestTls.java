package dev.firepit.gateway;

import dev.firepit.rule.Host;
import dev.firepit.secret.Authority;
import dev.firepit.secret.Leaves;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/** Ends guests' TLS, with a certificate from the installation's CA for whichever host they name. */
final class GuestTls {
    static final String HTTP_2 = "h2";
    static final String HTTP_1 = "http/1.1";

    private final Authority authority;
    private @Nullable SSLContext context;

    GuestTls(Authority authority) {
        this.authority = authority;
    }

    SSLEngine engineFor(Host host) {
        // The peer's name is the one thing that reaches a key manager from here.
        SSLEngine engine = context().createSSLEngine(host.text(), 0);
        engine.setUseClientMode(false);
        engine.setHandshakeApplicationProtocolSelector((_, offered) ->
                Stream.of(HTTP_2, HTTP_1).filter(offered::contains).findFirst().orElse(""));
        return engine;
    }

    private synchronized SSLContext context() {
        if (context == null) {
            context = Leaves.context(authority, SSLEngine::getPeerHost);
        }
        return context;
    }
}
