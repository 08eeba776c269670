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
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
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
            try (OriginClient client = connect(null)) {
                directRate.add(client.download());
                directRequest.add(client.request(REQUESTS));
            }
            try (OriginClient client = connect(inspecting)) {
                inspectedRate.add(client.download());
                inspectedRequest.add(client.request(REQUESTS));
            }
            try (OriginClient client = connect(passing)) {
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
        try (OriginClient client = open(true)) {
            client.request(1);
            samples.add(Duration.ofNanos(System.nanoTime() - start));
        }
    }

    /**
     * Connects through the gateway, or directly if there is no evaluator. One request is answered before it returns.
     */
    private OriginClient connect(@Nullable PolicyEvaluator evaluator) throws IOException {
        if (evaluator != null) {
            services.gateways().setEvaluator(SANDBOX, evaluator);
        }
        OriginClient client = open(evaluator != null);
        client.request(1);
        return client;
    }

    private OriginClient open(boolean throughGateway) throws IOException {
        return OriginClient.open(origin, tls, throughGateway ? guest : null);
    }

    @Override
    public void close() {
        cleanup.close();
    }
}
