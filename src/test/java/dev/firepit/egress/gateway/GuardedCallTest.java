package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.firepit.app.scratch.OriginServer;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RequestPath;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.policy.OperatorRules;
import dev.firepit.egress.policy.TestEvaluators;
import dev.firepit.tenant.OutboundHttp.Call;
import dev.firepit.tenant.OutboundHttp.CallFailedException;
import dev.firepit.tenant.OutboundHttp.CallReply;
import io.netty.channel.nio.NioEventLoopGroup;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The server's own calls, against a socket on loopback that the test answers by hand. */
class GuardedCallTest {
    private static final Duration PATIENT = Duration.ofSeconds(60);

    private final ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
    private final NioEventLoopGroup loops = new NioEventLoopGroup(1);

    GuardedCallTest() throws IOException {}

    @AfterEach
    void stop() throws IOException {
        listener.close();
        var _ = loops.shutdownGracefully(0, 1, TimeUnit.SECONDS);
    }

    private CompletableFuture<CallReply> call(String opened, Duration timeout) {
        Settings settings = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null", "FIREPIT_EGRESS_PRIVATE", opened));
        var operator = new OperatorRules(settings);
        var transport = new GuardedHttpClient.Transport(
                loops.next(),
                new UpstreamResolver(settings),
                new UpstreamProxy(settings, operator),
                new UpstreamTls(settings));
        int port = listener.getLocalPort();
        var attempt = new ConnectionAttempt(
                ConnectionAttempt.Kind.HTTP,
                new HostName("localhost", false),
                null,
                port,
                List.of("POST"),
                new RequestPath("/in"));
        var url = URI.create("http://localhost:%d/in?x=1".formatted(port));
        var call = new Call("POST", url, Map.of("X-Own", "1"), "é", timeout, 5);
        return new GuardedCall(transport, TestEvaluators.allowing(operator, "localhost:" + port), attempt, call)
                .start();
    }

    /** Returns the request. */
    private String answer(String reply) throws IOException {
        listener.setSoTimeout((int) PATIENT.toMillis());
        try (var socket = listener.accept()) {
            String request = OriginServer.readHead(socket.getInputStream())
                    + new String(socket.getInputStream().readNBytes(2), UTF_8);
            socket.getOutputStream().write(reply.getBytes(UTF_8));
            return request;
        }
    }

    private static CallFailedException failureOf(CompletableFuture<CallReply> call) {
        return (CallFailedException) catchThrowable(call::join).getCause();
    }

    @Test
    void aRedirectIsTheReply() throws IOException {
        var call = call("localhost", PATIENT);
        assertThat(answer("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 307 Go\r\nLocation: /b\r\n\r\nmoved"))
                .startsWith("POST /in?x=1 HTTP/1.1\r\n")
                .contains("X-Own: 1\r\n", "Content-Length: 2\r\n")
                .endsWith("é");
        assertThat(call.join()).isEqualTo(new CallReply(307, Map.of("location", "/b"), "moved", false));
    }

    @Test
    void aLongReplyIsTruncatedAndAShortOneFails() throws IOException {
        var call = call("localhost", PATIENT);
        answer("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n0123456789");
        assertThat(call.join().body()).isEqualTo("01234");
        assertThat(call.join().truncated()).isTrue();

        call = call("localhost", PATIENT);
        answer("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n01");
        assertThat(failureOf(call)).hasMessageContaining("before its reply was complete");
        assertThat(failureOf(call).wasSent()).isTrue();
    }

    @Test
    void aSilentServerTimesOut() {
        assertThat(failureOf(call("localhost", Duration.ofSeconds(1)))).hasMessageContaining("didn't answer within 1");
    }

    @Test
    void aPrivateAddressIsRefusedUnlessTheOperatorOpenedIt() {
        CallFailedException failure = failureOf(call("other.test", PATIENT));
        assertThat(failure).hasMessageContaining("private address");
        assertThat(failure.wasSent()).isFalse();
    }
}
