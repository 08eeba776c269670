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
import dev.firepit.http.api.network.NewSecret;
import dev.firepit.http.api.network.SecretDocument;
import dev.firepit.vm.network.Slot;
import java.io.IOException;
import java.util.List;
import javax.net.ssl.SSLContext;

/** Requests through a real gateway that carry a fresh OAuth token, beside the same with a fixed secret. */
final class CredentialBench implements Bench.Suite, AutoCloseable {
    private static final String SANDBOX = "bench";
    private static final int REQUESTS = 200;

    /** The two take turns within a round, so that a change in the host's load falls on both. */
    private static final int TURNS = 5;

    private final BenchServer server;
    private final OriginServer origin;
    private final Undo cleanup = new Undo();
    private final NetNamespace guest;
    private final SSLContext tls;
    private final PolicyEvaluator withFixed;
    private final PolicyEvaluator withMinted;
    private final Samples fixed;
    private final Samples minted;

    CredentialBench(BenchServer server, OriginServer origin, BenchReport report) throws IOException {
        this.server = server;
        this.origin = origin;
        RunningServer services = server.services();
        tls = Certificates.clientContext(List.of(services.authority().certificate()));
        List<String> hosts = List.of(OriginServer.NAME.text());
        String tokenUrl = "https://%s:%d%s".formatted(OriginServer.NAME, origin.port(), OriginServer.TOKEN_PATH);
        var oauth = new NewSecret.NewOAuthClient(
                tokenUrl, "bench", "the-client-secret", "the-refresh-token", null, null, null);
        withFixed = granting("fixed", NewSecret.bearer(OriginServer.TOKEN, hosts));
        withMinted = granting("minted", new NewSecret(null, oauth, null, null, hosts, null, null, null, null, null));
        Slot slot = cleanup.add(Slot.create(), Slot::close);
        guest = cleanup.add(slot.connectNamespaceAsGuest(), NetNamespace::close);
        cleanup.add(services.gateways().open(SANDBOX, slot, withFixed));

        fixed = report.add("fixedSecretRequestMicros", "Kept-alive request with a fixed secret, microseconds");
        minted = report.add(
                "mintedTokenRequestMicros",
                "  with a fresh minted token, microseconds",
                BenchTarget.atMost(fixed, "fixed", 1.1));
    }

    private PolicyEvaluator granting(String name, NewSecret secret) {
        var _ = server.api().put("/secrets/" + name, secret, SecretDocument.class);
        var policy = new NetworkPolicy(List.of(OriginServer.NAME.text()), List.of(), List.of(), List.of(name));
        var policies = server.services().egress();
        return policies.evaluatorFor(TenantId.DEFAULT, policies.validate(TenantId.DEFAULT, "", policy));
    }

    @Override
    public void round() {
        try {
            for (int turn = 0; turn < TURNS; turn++) {
                time(withFixed, fixed);
                time(withMinted, minted);
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("measure the gateway's credentials", e);
        }
    }

    private void time(PolicyEvaluator evaluator, Samples samples) throws IOException {
        server.services().gateways().setEvaluator(SANDBOX, evaluator);
        try (var client = OriginClient.open(origin, tls, guest)) {
            // The first request connects, and mints the token if there is none yet.
            client.request(1);
            samples.add(client.request(REQUESTS));
        }
    }

    @Override
    public void close() {
        cleanup.close();
    }
}
