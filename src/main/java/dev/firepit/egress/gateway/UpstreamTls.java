package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.secret.Certificates;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** Starts TLS to servers, and verifies them against the host's CAs and the operator's. */
final class UpstreamTls {
    private final List<X509Certificate> operatorCas = new ArrayList<>();
    private @Nullable SSLContext context;

    UpstreamTls(Settings settings) {
        settings.egress().caFile().ifPresent(file -> {
            operatorCas.addAll(Certificates.readFile(file));
            if (operatorCas.isEmpty()) {
                throw settings.refuse("egress.ca-file", "a readable file of PEM certificates");
            }
        });
    }

    /**
     * Returns a client engine that verifies the host. {@code protocols} are offered by ALPN, the preferred one first.
     */
    SSLEngine engineFor(HostName host, int port, List<String> protocols) {
        SSLEngine engine = context().createSSLEngine(host.text(), port);
        engine.setUseClientMode(true);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        parameters.setApplicationProtocols(protocols.toArray(String[]::new));
        if (!host.isAddress()) {
            // By default, the JDK sends no SNI for a name without a dot.
            parameters.setServerNames(List.of(new SNIHostName(host.text().getBytes(US_ASCII))));
        }
        engine.setSSLParameters(parameters);
        return engine;
    }

    private synchronized SSLContext context() {
        if (context == null) {
            var trusted = new ArrayList<>(operatorCas);
            trusted.addAll(Certificates.systemAuthorities());
            context = Certificates.clientContext(trusted);
        }
        return context;
    }
}
