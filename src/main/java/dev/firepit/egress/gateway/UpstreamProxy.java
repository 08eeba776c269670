package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RuleIndex;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.policy.OperatorRules;
import dev.firepit.egress.policy.PolicyEvaluator;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.proxy.HttpProxyHandler;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.Base64;
import java.util.Optional;

/** The HTTP proxy that the host sits behind, if any, and the rules for which connections use it. */
final class UpstreamProxy {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(30);

    private final Optional<URI> url;
    private final RuleIndex exempt;
    private final boolean resolvesNames;
    private final OperatorRules operator;

    UpstreamProxy(Settings settings, OperatorRules operator) {
        this.operator = operator;
        url = settings.egress().proxy().map(UpstreamProxy::parse);
        exempt = OperatorRules.rulesIn(
                "firepit.egress.no-proxy", settings.egress().noProxy());
        resolvesNames = settings.egress().proxyResolves();
        if (resolvesNames && url.isEmpty()) {
            throw settings.refuse("egress.proxy-resolves", "false, or set FIREPIT_EGRESS_PROXY");
        }
    }

    private static URI parse(String text) {
        try {
            var url = new URI(text);
            if ("http".equalsIgnoreCase(url.getScheme()) && url.getHost() != null && url.getPort() <= 0xffff) {
                return url;
            }
        } catch (URISyntaxException e) {
            // A malformed URL gets the same error as one with the wrong scheme.
        }
        // The message leaves out the value, which may hold a password.
        throw new FirepitException(
                ErrorCode.BAD_SETTING,
                "FIREPIT_EGRESS_PROXY must read http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, percent-encoded");
    }

    /** Whether the proxy resolves this attempt's name, so that the gateway must not. */
    boolean resolvesNames(ConnectionAttempt attempt, PolicyEvaluator evaluator) {
        return resolvesNames
                && !isExempt(attempt, attempt.host())
                && !evaluator.isPrivateHostOpen(attempt, attempt.host());
    }

    boolean isUsedFor(ConnectionAttempt attempt, HostName address) {
        return url.isPresent()
                && !isExempt(attempt, attempt.host())
                && !isExempt(attempt, address)
                && !operator.isPrivate(address);
    }

    private boolean isExempt(ConnectionAttempt attempt, HostName host) {
        return exempt.find(host, rule -> rule.hasPort(attempt.port())).isPresent();
    }

    String host() {
        return url.orElseThrow().getHost();
    }

    int port() {
        int port = url.orElseThrow().getPort();
        return port < 0 ? 80 : port;
    }

    HttpProxyHandler tunnelHandler(InetAddress address) {
        var headers = new DefaultHttpHeaders();
        addAuthorization(headers);
        var handler = new HttpProxyHandler(new InetSocketAddress(address, port()), headers);
        handler.setConnectTimeoutMillis(CONNECT_TIMEOUT.toMillis());
        return handler;
    }

    /** Adds Proxy-Authorization if the proxy's URL has a login, and returns that login. */
    Optional<String> addAuthorization(HttpHeaders headers) {
        Optional<String> login = url.map(URI::getUserInfo);
        login.map(text -> Base64.getEncoder().encodeToString(text.getBytes(UTF_8)))
                .ifPresent(encoded -> headers.set(HttpHeaderNames.PROXY_AUTHORIZATION, "Basic " + encoded));
        return login;
    }
}
