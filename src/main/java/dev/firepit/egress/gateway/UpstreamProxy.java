package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RuleIndex;
import dev.firepit.base.settings.Setting;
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

/** The HTTP proxy that the host sits behind, if any, and what goes through it. */
final class UpstreamProxy {
    private static final Duration ANSWER_DEADLINE = Duration.ofSeconds(30);

    private final Optional<URI> url;
    private final RuleIndex exempt;
    private final boolean resolves;
    private final OperatorRules operator;

    UpstreamProxy(Settings settings, OperatorRules operator) {
        this.operator = operator;
        url = settings.optional(Setting.EGRESS_PROXY).map(UpstreamProxy::parse);
        exempt = OperatorRules.rulesIn(settings, Setting.EGRESS_NO_PROXY);
        resolves = settings.flag(Setting.EGRESS_PROXY_RESOLVES);
        if (resolves && url.isEmpty()) {
            throw settings.refuse(Setting.EGRESS_PROXY_RESOLVES, "false, or set " + Setting.EGRESS_PROXY.variable());
        }
    }

    private static URI parse(String text) {
        try {
            var url = new URI(text);
            if ("http".equalsIgnoreCase(url.getScheme()) && url.getHost() != null && url.getPort() <= 0xffff) {
                return url;
            }
        } catch (URISyntaxException e) {
            // Refused below, like one of the wrong kind.
        }
        // Without the value, which may hold a password.
        throw new FirepitException(
                ErrorCode.BAD_SETTING,
                "%s must read http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, percent-encoded"
                        .formatted(Setting.EGRESS_PROXY.variable()));
    }

    /** Whether it is given the attempt's name, which the gateway then doesn't resolve. */
    boolean resolves(ConnectionAttempt attempt, PolicyEvaluator evaluator) {
        return resolves && !isExempt(attempt, attempt.host()) && !evaluator.isOpened(attempt, attempt.host());
    }

    boolean carries(ConnectionAttempt attempt, HostName address) {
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

    HttpProxyHandler tunnelThrough(InetAddress address) {
        var headers = new DefaultHttpHeaders();
        authorize(headers);
        var handler = new HttpProxyHandler(new InetSocketAddress(address, port()), headers);
        handler.setConnectTimeoutMillis(ANSWER_DEADLINE.toMillis());
        return handler;
    }

    /** Returns the login that it has added, if there is one. */
    Optional<String> authorize(HttpHeaders headers) {
        Optional<String> login = url.map(URI::getUserInfo);
        login.map(text -> Base64.getEncoder().encodeToString(text.getBytes(UTF_8)))
                .ifPresent(encoded -> headers.set(HttpHeaderNames.PROXY_AUTHORIZATION, "Basic " + encoded));
        return login;
    }
}
