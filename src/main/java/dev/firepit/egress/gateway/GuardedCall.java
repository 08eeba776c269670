package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.tenant.OutboundHttp.Call;
import dev.firepit.tenant.OutboundHttp.CallFailedException;
import dev.firepit.tenant.OutboundHttp.CallReply;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.io.ByteArrayOutputStream;
import java.net.InetAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One call of a {@link GuardedHttpClient}. Its state is confined to the client's event loop. */
final class GuardedCall implements UpstreamDialer.Requester {
    private final GuardedHttpClient.Transport transport;
    private final PolicyEvaluator evaluator;
    private final ConnectionAttempt attempt;
    private final Call call;
    private final CompletableFuture<CallReply> result = new CompletableFuture<>();
    private final List<SocketChannel> sockets = new ArrayList<>();
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();
    private @Nullable Allowed allowed;
    private @Nullable HttpResponse head;
    private boolean sent;

    GuardedCall(
            GuardedHttpClient.Transport transport, PolicyEvaluator evaluator, ConnectionAttempt attempt, Call call) {
        this.transport = transport;
        this.evaluator = evaluator;
        this.attempt = attempt;
        this.call = call;
    }

    CompletableFuture<CallReply> start() {
        loop().execute(() -> {
            Future<?> timer = loop().schedule(
                            () -> fail("%s didn't answer within %d seconds"
                                    .formatted(attempt.host(), call.timeout().toSeconds())),
                            call.timeout().toMillis(),
                            MILLISECONDS);
            var _ = result.whenCompleteAsync(
                    (_, _) -> {
                        timer.cancel(false);
                        sockets.forEach(ChannelEnd::abort);
                    },
                    loop());
            Decision decision = evaluator.decide(attempt);
            if (decision instanceof Refused refused) {
                fail(refused.explanation());
            } else if (decision instanceof Allowed granted) {
                allowed = granted;
                dial(granted.host());
            }
        });
        return result;
    }

    private void dial(HostName host) {
        List<String> protocols = call.url().getScheme().equals("https") ? List.of(GuestTls.HTTP_1) : null;
        Future<UpstreamDialer.Connection> dialing =
                UpstreamDialer.dial(this, host, transport.proxy(), transport.tls(), protocols);
        dialing.addListener(_ -> {
            if (!dialing.isSuccess()) {
                fail(String.valueOf(dialing.cause().getMessage()));
            } else if (!isEnded()) {
                sendRequest(dialing.getNow());
            }
        });
    }

    private void sendRequest(UpstreamDialer.Connection connection) {
        URI url = call.url();
        String authority = attempt.host() + (url.getPort() < 0 ? "" : ":" + url.getPort());
        String target = (connection.endsAtProxy() ? "http://" + authority : "")
                + requireNonNull(attempt.path()).text()
                + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery());
        byte[] content = call.body().getBytes(UTF_8);
        var request = new DefaultFullHttpRequest(
                HttpVersion.HTTP_1_1, HttpMethod.valueOf(call.method()), target, Unpooled.wrappedBuffer(content));
        try {
            call.headers().forEach(request.headers().set("User-Agent", "Firepit")::set);
        } catch (IllegalArgumentException e) {
            fail("a header of the request holds a character that HTTP forbids");
            return;
        }
        request.headers()
                .set("Host", authority)
                .set("Content-Length", content.length)
                .set("Connection", "close");
        if (connection.endsAtProxy()) {
            var _ = transport.proxy().addAuthorization(request.headers());
        }
        ChannelEnd server =
                connection.end().withHandlers(new HttpClientCodec(GuestHttpConnection.decoderConfig(), false, false));
        var reader = new Trampoline(() -> readReply(server));
        server.setListener(reader);
        sent = true;
        server.write(request);
        server.flush();
        reader.run();
    }

    private void readReply(ChannelEnd server) {
        Object message;
        while (!isEnded() && (message = server.poll()) != null) {
            if (!(message instanceof HttpObject part) || part.decoderResult().isFailure()) {
                fail("the reply of %s is malformed or cut short".formatted(attempt.host()));
            } else if (part instanceof HttpResponse response) {
                head = response.status().code() < 200 ? null : response;
            } else if (head != null) {
                receiveBody(head, (HttpContent) part);
            }
            ReferenceCountUtil.release(message);
        }
        if (server.isDrained()) {
            fail("%s closed the connection before its reply was complete".formatted(attempt.host()));
        }
        if (isEnded()) {
            server.close();
        }
    }

    private void receiveBody(HttpResponse response, HttpContent part) {
        byte[] bytes = ByteBufUtil.getBytes(part.content());
        int room = call.maxReplyBytes() - body.size();
        body.write(bytes, 0, Math.min(room, bytes.length));
        if (bytes.length > room || part instanceof LastHttpContent) {
            var headers = new HashMap<String, String>();
            response.headers().forEach(it -> headers.putIfAbsent(it.getKey().toLowerCase(Locale.ROOT), it.getValue()));
            result.complete(
                    new CallReply(response.status().code(), headers, body.toString(UTF_8), bytes.length > room));
        }
    }

    private void fail(String explanation) {
        result.completeExceptionally(new CallFailedException(explanation, sent));
    }

    @Override
    public EventLoop loop() {
        return transport.loop();
    }

    @Override
    public PolicyEvaluator evaluator() {
        return evaluator;
    }

    @Override
    public ConnectionAttempt attempt() {
        return attempt;
    }

    @Override
    public boolean isEnded() {
        return result.isDone();
    }

    @Override
    public Optional<Refused> tryUseAddress(HostName address) {
        return evaluator.decideResolvedAddress(attempt, requireNonNull(allowed), address) instanceof Refused refused
                ? Optional.of(refused)
                : Optional.empty();
    }

    /** A call opens one socket at a time, and its callers limit how many calls they make at once. */
    @Override
    public Optional<Refused> tryAdmit(@Nullable HostName lookup) {
        return Optional.empty();
    }

    @Override
    public Future<List<InetAddress>> addresses(String name) {
        return transport.resolver().addresses(loop(), name);
    }

    @Override
    public void configure(SocketChannel socket) {
        socket.config().setTcpNoDelay(true);
    }

    @Override
    public void register(SocketChannel socket) {
        var _ = loop().register(socket);
        sockets.add(socket);
    }
}
