package dev.firepit.egress.gateway;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RequestPath;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.egress.policy.OperatorRules;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.tenant.OutboundHttp;
import io.netty.channel.EventLoop;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import jakarta.inject.Singleton;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Makes the server's own calls as if each came from a sandbox whose policy allows only the URL's host. Its one thread
 * starts with the first call.
 */
@Singleton
final class GuardedHttpClient implements OutboundHttp {
    private static final int MAX_URL_LENGTH = 2048;

    record Transport(EventLoop loop, UpstreamResolver resolver, UpstreamProxy proxy, UpstreamTls tls) {}

    private final Settings settings;
    private final OperatorRules operator;
    private final NetworkPolicyService policies;
    private @Nullable Transport transport;

    GuardedHttpClient(Settings settings, OperatorRules operator, NetworkPolicyService policies) {
        this.settings = settings;
        this.operator = operator;
        this.policies = policies;
    }

    @Override
    public URI checkUrl(TenantId tenant, String field, String text) {
        URI url = parse(text.strip())
                .orElseThrow(() -> FirepitException.invalid(
                        field,
                        "must read as https://example.com/path does, in up to %d ASCII characters, with no login or #"
                                .formatted(MAX_URL_LENGTH)));
        ConnectionAttempt attempt = attemptFor("POST", url);
        if (evaluatorFor(tenant, attempt).decide(attempt) instanceof Refused refused) {
            throw FirepitException.invalid(field, refused.explanation());
        }
        return url;
    }

    private static Optional<URI> parse(String text) {
        try {
            var url = new URI(text);
            boolean valid = text.length() <= MAX_URL_LENGTH
                    && text.matches("https?://[!-~]+")
                    && url.getHost() != null
                    && HostName.parse(url.getHost()).isPresent()
                    && url.getPort() != 0
                    && url.getPort() <= 0xffff
                    && url.getRawUserInfo() == null
                    && url.getRawFragment() == null;
            return valid ? Optional.of(url) : Optional.empty();
        } catch (URISyntaxException e) {
            return Optional.empty();
        }
    }

    @Override
    public CompletableFuture<CallReply> send(TenantId tenant, Call call) {
        if (parse(call.url().toString()).isEmpty()) {
            return CompletableFuture.failedFuture(new CallFailedException("the URL is malformed", false));
        }
        ConnectionAttempt attempt = attemptFor(call.method(), call.url());
        return new GuardedCall(transport(), evaluatorFor(tenant, attempt), attempt, call).start();
    }

    private static ConnectionAttempt attemptFor(String method, URI url) {
        HostName host = HostName.parse(url.getHost()).orElseThrow();
        int defaultPort = url.getScheme().equals("https") ? 443 : 80;
        return new ConnectionAttempt(
                ConnectionAttempt.Kind.HTTP,
                host.isAddress() ? null : host,
                host.isAddress() ? host : null,
                url.getPort() < 0 ? defaultPort : url.getPort(),
                List.of(method),
                new RequestPath(url.getRawPath().isEmpty() ? "/" : url.getRawPath()));
    }

    private PolicyEvaluator evaluatorFor(TenantId tenant, ConnectionAttempt attempt) {
        String rule = attempt.host() + ":" + attempt.port();
        return policies.evaluatorFor(tenant, new NetworkPolicy(List.of(rule), List.of(), List.of(), List.of()));
    }

    private synchronized Transport transport() {
        if (transport == null) {
            transport = new Transport(
                    new NioEventLoopGroup(1, new DefaultThreadFactory("outbound-http", true)).next(),
                    new UpstreamResolver(settings),
                    new UpstreamProxy(settings, operator),
                    new UpstreamTls(settings));
        }
        return transport;
    }
}
