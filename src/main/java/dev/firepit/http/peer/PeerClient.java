package dev.firepit.http.peer;

import static dev.firepit.base.error.ErrorCode.HOST_UNREACHABLE;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import dev.firepit.fleet.cluster.OwnerResolver;
import dev.firepit.http.core.HttpExchange;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.IdentityCipherSuiteFilter;
import io.netty.handler.ssl.JdkSslContext;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.JdkSSLEngineOptions;
import io.vertx.core.spi.tls.SslContextFactory;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import org.jboss.logging.Logger;

/**
 * Pooled connections to the other hosts. They speak HTTP/1.1, so a slow reader stalls only its own stream, and a
 * WebSocket is passed on as bytes.
 */
@Singleton
final class PeerClient {
    private static final Logger LOG = Logger.getLogger(PeerClient.class);
    private static final int CONNECT_SECONDS = 5;
    private static final int HANDSHAKE_SECONDS = 15;
    private static final int MAX_IDLE_SECONDS = 50;
    private static final int WATCH_MILLIS = 500;

    /** Room for whatever head a guest's server may send. */
    private static final int MAX_HEAD_BYTES = 128 * 1024;

    /** Vert.x would copy the certificate once, and never see it renewed. */
    private static final class Engines extends JdkSSLEngineOptions {
        private final SSLContext context;

        Engines(SSLContext context) {
            this.context = context;
        }

        @Override
        public Engines copy() {
            return new Engines(context);
        }

        @Override
        public SslContextFactory sslContextFactory() {
            return () -> new JdkSslContext(
                    context,
                    true,
                    null,
                    IdentityCipherSuiteFilter.INSTANCE,
                    null,
                    ClientAuth.NONE,
                    new String[] {PeerTls.PROTOCOL},
                    false);
        }
    }

    private final Vertx vertx;
    private final OwnerResolver owners;
    private final Lease lease;
    private final HttpClient client;

    /** Why each host last failed to answer, so that an outage is logged once. */
    private final Map<String, String> lastFailures = new ConcurrentHashMap<>();

    PeerClient(Vertx vertx, PeerTls tls, OwnerResolver owners, Lease lease, Settings settings) {
        this.vertx = vertx;
        this.owners = owners;
        this.lease = lease;
        // Close an idle connection before the other host does, because its close could race with a new request.
        int idleSeconds = Math.clamp(settings.limits().idleConnectionSeconds() / 2, 1, MAX_IDLE_SECONDS);
        client = vertx.createHttpClient(
                new HttpClientOptions()
                        .setSsl(true)
                        .setSslEngineOptions(new Engines(tls.context()))
                        .setForceSni(true)
                        .setVerifyHost(true)
                        .setConnectTimeout((int) SECONDS.toMillis(CONNECT_SECONDS))
                        .setSslHandshakeTimeout(HANDSHAKE_SECONDS)
                        .setTcpKeepAlive(true)
                        .setKeepAliveTimeout(idleSeconds)
                        .setMaxInitialLineLength(MAX_HEAD_BYTES)
                        .setMaxHeaderSize(MAX_HEAD_BYTES)
                        .setMaxChunkSize(MAX_HEAD_BYTES),
                new PoolOptions().setHttp1MaxSize(settings.limits().connections()));
    }

    /** Call on an event loop. If it fails, the host has seen nothing of the request. */
    Future<HttpClientRequest> open(HostRow host, RequestOptions head) {
        // A failure is reported through the response's future.
        return client.request(head)
                .map(request -> request.exceptionHandler(_ -> {}))
                .onSuccess(_ -> lastFailures.remove(host.id()));
    }

    /**
     * Reports when either host loses its lease during the exchange. A timeout can't do that job, because a partitioned
     * host closes no connection and a healthy call may be silent for hours. Call on the exchange's event loop.
     */
    void watchLeases(HttpExchange exchange, HostRow host, Consumer<FirepitException> onLost) {
        long timer = vertx.setPeriodic(WATCH_MILLIS, _ -> {
            if (!lease.isHeld()) {
                onLost.accept(Lease.expiredError());
            } else if (owners.isLost(host.id())) {
                onLost.accept(new FirepitException(
                        HOST_UNREACHABLE,
                        "host %s was lost during the call, which may or may not have taken effect"
                                .formatted(host.facts().name())));
            }
        });
        exchange.whenReleased(() -> vertx.cancelTimer(timer));
    }

    /** The cause may hold an address, so it goes to the log alone. */
    FirepitException unreachable(HostRow host, Throwable cause, boolean sent) {
        String name = host.facts().name();
        if (!cause.toString().equals(lastFailures.put(host.id(), cause.toString()))) {
            LOG.warnf("host %s doesn't answer: %s", name, cause.getCause() == null ? cause : cause.getCause());
        }
        return new FirepitException(
                HOST_UNREACHABLE,
                sent
                        ? "host %s went away during the call, which may or may not have taken effect".formatted(name)
                        : "the call belongs to host %s, which doesn't answer; try again".formatted(name),
                cause);
    }
}
