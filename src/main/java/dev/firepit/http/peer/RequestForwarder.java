package dev.firepit.http.peer;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.build.jobs.BuildService;
import dev.firepit.fleet.cluster.OwnerResolver;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.RequestBodyReader;
import dev.firepit.http.core.RequestOrigin;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.SandboxState;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Where a door says what a request concerns. Each method that returns true has had another host answer it; on a single host
 * none does. They block, and throw only while nothing has been answered, so the door can word the failure.
 */
@Singleton
public final class RequestForwarder {
    private final boolean inFleet;

    /** Looked up late, since a single host needs neither. */
    private final Provider<OwnerResolver> destinations;

    private final Provider<PeerClient> peers;
    private final BuildService builds;

    RequestForwarder(
            Settings settings, Provider<OwnerResolver> destinations, Provider<PeerClient> peers, BuildService builds) {
        inFleet = ListenScope.of(settings).inFleet();
        this.destinations = destinations;
        this.peers = peers;
        this.builds = builds;
    }

    public boolean inFleet() {
        return inFleet;
    }

    /** Runs the step if the sandbox is this host's, or nobody's. If it leaves meanwhile, the request follows it. */
    public void atOwner(HttpExchange exchange, String sandbox, Runnable step) {
        if (toOwner(exchange, sandbox)) {
            return;
        }
        try {
            step.run();
        } catch (FirepitException e) {
            if (!follow(exchange, sandbox, e)) {
                throw e;
            }
        }
    }

    public boolean toOwner(HttpExchange exchange, String sandbox) {
        return pass(exchange, ownerOf(sandbox));
    }

    /** For a failure here, which may only mean that the sandbox has moved since {@link #toOwner} was asked. */
    public boolean follow(HttpExchange exchange, String sandbox, FirepitException failure) {
        return failure.code() == ErrorCode.SANDBOX_MOVED
                && exchange.forwarding().isPossible()
                && toOwner(exchange, sandbox);
    }

    /** For a create whose body {@link RequestBodyReader#readWhole} has read. */
    public boolean toPlacement(HttpExchange exchange, SandboxRequest request) {
        try {
            return passOnce(
                    exchange,
                    () -> destinations
                            .get()
                            .ofCreate(
                                    exchange.tenant(),
                                    request.template(),
                                    request.checkpoint(),
                                    request.cpus(),
                                    request.memoryMib(),
                                    request.diskMib()));
        } catch (FirepitException e) {
            // A host that has just died is still chosen for a moment. It saw nothing, so nothing is made twice.
            if (e.code() == ErrorCode.HOST_UNREACHABLE
                    && !exchange.forwarding().wasForwarded()
                    && request.checkpoint() == null
                    && destinations.get().takesCreates()) {
                return false;
            }
            throw e;
        }
    }

    /** For an upload or a new build, which must meet on one host. */
    public boolean toBuilder(HttpExchange exchange, TenantId tenant) {
        return passOnce(exchange, () -> destinations.get().builder(tenant));
    }

    public boolean toBuild(HttpExchange exchange, TenantId tenant, String build) {
        return inFleet
                && Ids.isWellFormed(build)
                && pass(exchange, destinations.get().ofBuild(tenant, build));
    }

    /** For deleting a template, which cancels its builds that are under way. */
    public boolean toBuildsOf(HttpExchange exchange, TenantId tenant, String template) {
        return passOnce(
                exchange,
                () -> builds.of(tenant, template).stream()
                        .filter(build -> !build.state().hasEnded())
                        .flatMap(build -> destinations.get().ofBuild(tenant, build.id()).stream())
                        .findFirst());
    }

    /** For a request about many sandboxes. */
    public Parts parts(HttpExchange exchange) {
        return new Parts(exchange);
    }

    /** Sorts a request's sandboxes by their hosts, each of which answers for its own. */
    public final class Parts {
        private final HttpExchange exchange;
        private final Map<String, HostRow> others = new LinkedHashMap<>();

        private Parts(HttpExchange exchange) {
            this.exchange = exchange;
        }

        /** If not, its host will be asked. */
        public boolean isHere(Sandbox sandbox) {
            boolean anyHost = sandbox.state() == SandboxState.SUSPENDED || sandbox.state() == SandboxState.LOST;
            Optional<HostRow> owner =
                    anyHost ? Optional.empty() : ownerOf(sandbox.id().value());
            owner.ifPresent(host -> others.put(host.id(), host));
            return owner.isEmpty();
        }

        /** The other hosts' replies to the same request. One that fails keeps no other from doing its part. */
        public List<JsonNode> ofOthers() {
            if (others.isEmpty() || RequestOrigin.of(exchange.request()).part()) {
                return List.of();
            }
            List<PeerQuery> inquiries = others.values().stream()
                    .map(host -> PeerQuery.begin(peers.get(), exchange, host))
                    .toList();
            var replies = new ArrayList<JsonNode>();
            var failures = new ArrayList<FirepitException>();
            for (PeerQuery inquiry : inquiries) {
                try {
                    replies.add(inquiry.await());
                } catch (FirepitException e) {
                    failures.add(e);
                }
            }
            if (!failures.isEmpty()) {
                throw failures.getFirst();
            }
            return replies;
        }
    }

    private Optional<HostRow> ownerOf(String sandbox) {
        return inFleet && Ids.isWellFormed(sandbox) ? destinations.get().ofSandbox(sandbox) : Optional.empty();
    }

    /** For a choice that another host might make differently: the first one stands. */
    private boolean passOnce(HttpExchange exchange, Supplier<Optional<HostRow>> choice) {
        return inFleet && RequestOrigin.of(exchange.request()).hops() == 0 && pass(exchange, choice.get());
    }

    private boolean pass(HttpExchange exchange, Optional<HostRow> destination) {
        destination.ifPresent(host -> new PeerRelay(peers.get(), exchange, host).run());
        return destination.isPresent();
    }
}
