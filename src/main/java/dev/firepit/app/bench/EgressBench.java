package dev.firepit.app.bench;

import dev.firepit.app.scratch.OriginServer;
import dev.firepit.app.server.RunningServer;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.NetNamespace;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.vm.network.Slot;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/** HTTPS through a real gateway and slot, from a namespace in the guest's place, beside the same over loopback. */
final class EgressBench implements Bench.Suite, AutoCloseable {
    private static final String SANDBOX = "bench";
    private static final int REQUESTS = 200;
    private static final int CONNECTIONS = 10;
    private static final int MANY_RULES = 1000;

    private final RunningServer services;
    private final OriginServer origin;
    private final Undo cleanup = new Undo();
    private final NetNamespace guest;
    private final SSLContext tls;
    private final PolicyEvaluator inspecting;
    private final PolicyEvaluator passing;
    private final PolicyEvaluator withManyRules;
    private final Samples directRate;
    private final Samples inspectedRate;
    private final Samples passedRate;
    private final Samples directRequest;
    private final Samples inspectedRequest;
    private final Samples oneRule;
    private final Samples manyRules;

    EgressBench(RunningServer services, OriginServer origin, BenchReport report) throws IOException {
        this.services = services;
        this.origin = origin;
        tls = Certificates.clientContext(
                List.of(origin.authority(), services.authority().certificate()));
        inspecting = allowing(Stream.of(OriginServer.NAME.text()));
        passing = allowing(Stream.of("passthrough " + OriginServer.NAME));
        withManyRules = allowing(Stream.concat(
                IntStream.range(1, MANY_RULES).mapToObj(EgressBench::filler), Stream.of(OriginServer.NAME.text())));
        Slot slot = cleanup.add(Slot.create(), Slot::close);
        guest = cleanup.add(slot.connectNamespaceAsGuest(), NetNamespace::close);
        cleanup.add(services.gateways().open(SANDBOX, slot, inspecting));

        directRate = report.add("directDownloadMibPerSecond", "HTTPS download, direct, MiB/s");
        inspectedRate = report.add(
                "inspectedDownloadMibPerSecond", "  inspected, MiB/s", BenchTarget.atLeast(directRate, "direct", 0.4));
        passedRate = report.add(
                "passedDownloadMibPerSecond",
                "  passed through, MiB/s",
                BenchTarget.atLeast(directRate, "direct", 0.7));
        directRequest = report.add("directRequestMicros", "Kept-alive request, direct, microseconds");
        inspectedRequest = report.add(
                "inspectedRequestMicros", "  inspected, microseconds", BenchTarget.atMost(directRequest, "direct", 3));
        oneRule = report.add("connectOneRuleMs", "New inspected connection, 1 rule, ms");
        manyRules = report.add("connectManyRulesMs", "  1,000 rules, ms", BenchTarget.atMost(oneRule, "1 rule", 1.1));
    }

    private static String filler(int number) {
        return switch (number % 3) {
            case 0 -> "host%d.example.com".formatted(number);
            case 1 -> "GET *.zone%d.example.com/v1".formatted(number);
            default -> "198.51.100.%d:%d".formatted(number % 256, number);
        };
    }

    private PolicyEvaluator allowing(Stream<String> rules) {
        return services.egress()
                .evaluatorFor(TenantId.DEFAULT, new NetworkPolicy(rules.toList(), List.of(), List.of(), List.of()));
    }

    @Override
    public void round() {
        try {
            try (Client client = connect(null)) {
                directRate.add(client.download());
                directRequest.add(client.request(REQUESTS));
            }
            try (Client client = connect(inspecting)) {
                inspectedRate.add(client.download());
                inspectedRequest.add(client.request(REQUESTS));
            }
            try (Client client = connect(passing)) {
                passedRate.add(client.download());
            }
            for (int i = 0; i < CONNECTIONS; i++) {
                timeConnection(inspecting, oneRule);
                timeConnection(withManyRules, manyRules);
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("measure the gateway", e);
        }
    }

    private void timeConnection(PolicyEvaluator evaluator, Samples samples) throws IOException {
        services.gateways().setEvaluator(SANDBOX, evaluator);
        long start = System.nanoTime();
        try (Client client = open(true)) {
            client.request(1);
            samples.add(Duration.ofNanos(System.nanoTime() - start));
        }
    }

    /**
     * Connects through the gateway, or directly if there is no evaluator. One request is answered before it returns.
     */
    private Client connect(@Nullable PolicyEvaluator evaluator) throws IOException {
        if (evaluator != null) {
            services.gateways().setEvaluator(SANDBOX, evaluator);
        }
        Client client = open(evaluator != null);
        client.request(1);
        return client;
    }

    private Client open(boolean throughGateway) throws IOException {
        SocketChannel channel = throughGateway ? guest.openSocket() : SocketChannel.open();
        channel.socket().setTcpNoDelay(true);
        channel.connect(new InetSocketAddress(
                InetAddress.ofLiteral(throughGateway ? OriginServer.VIRTUAL_ADDRESS : "127.0.0.1"), origin.port()));
        var socket = (SSLSocket)
                tls.getSocketFactory().createSocket(channel.socket(), OriginServer.NAME.text(), origin.port(), true);
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setServerNames(List.of(new SNIHostName(OriginServer.NAME.text())));
        parameters.setApplicationProtocols(new String[] {"http/1.1"});
        socket.setSSLParameters(parameters);
        return new Client(socket, new BufferedInputStream(socket.getInputStream()));
    }

    private record Client(SSLSocket socket, InputStream in) implements AutoCloseable {
        /** In MiB a second. */
        double download() throws IOException {
            long start = System.nanoTime();
            send(OriginServer.LARGE_REQUEST);
            var block = new byte[1 << 20];
            for (int i = 0; i < OriginServer.LARGE_MIB; i++) {
                if (in.readNBytes(block, 0, block.length) < block.length) {
                    throw new EOFException("the download was cut short");
                }
            }
            return OriginServer.LARGE_MIB * 1e9 / (double) (System.nanoTime() - start);
        }

        /** The mean, in microseconds. */
        double request(int count) throws IOException {
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) {
                send(OriginServer.SMALL_REQUEST);
            }
            return (double) (System.nanoTime() - start) / 1e3 / count;
        }

        private void send(byte[] request) throws IOException {
            socket.getOutputStream().write(request);
            String head = OriginServer.readHead(in);
            if (!head.startsWith("HTTP/1.1 200")) {
                throw new IOException(
                        "the answer was " + head.lines().findFirst().orElse(""));
            }
        }

        @Override
        public void close() throws IOException {
            socket.close();
        }
    }

    @Override
    public void close() {
        cleanup.close();
    }
}
