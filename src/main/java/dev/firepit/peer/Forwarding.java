package dev.firepit.peer;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.build.Builds;
import dev.firepit.catalog.HostRow;
import dev.firepit.catalog.TenantId;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.fleet.Destinations;
import dev.firepit.host.Ids;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.settings.Settings;
import dev.firepit.web.Exchange;
import dev.firepit.web.Origin;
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
public final class Forwarding {
    private final boolean inFleet;

    /** Looked up late, since a single host needs neither. */
    private final Provider<Destinations> destinations;

    private final Provider<Peers> peers;
    private final Builds builds;

    Forwarding(Settings settings, Provider<Destinations> destinations, Provider<Peers> peers, Builds builds) {
        inFleet = Exposure.of(settings).inFleet();
        this.destinations = destinations;
        this.peers = peers;
        this.builds = builds;
    }

    public boolean inFleet() {
        return inFleet;
    }

    /** Runs the step if the sandbox is this host's, or nobody's. If it leaves meanwhile, the request follows it. */
    public void atOwner(Exchange exchange, String sandbox, Runnable step) {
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

    public boolean toOwner(Exchange exchange, String sandbox) {
        return pass(exchange, ownerOf(sandbox));
    }

    /** For a failure here, which may only mean that the sandbox has moved since {@link #toOwner} was asked. */
    public boolean follow(Exchange exchange, String sandbox, FirepitException failure) {
        return failure.code() == ErrorCode.SANDBOX_MOVED && exchange.canPassOn() && toOwner(exchange, sandbox);
    }

    /** For a create whose body {@link Exchange#readWhole} has read. */
    public boolean toPlacement(Exchange exchange, SandboxRequest request) {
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
                    && !exchange.wasPassedOn()
                    && request.checkpoint() == null
                    && destinations.get().takesCreates()) {
                return false;
            }
            throw e;
        }
    }

    /** For an upload or a new build, which must meet on one host. */
    public boolean toBuilder(Exchange exchange, TenantId tenant) {
        return passOnce(exchange, () -> destinations.get().builder(tenant));
    }

    public boolean toBuild(Exchange exchange, TenantId tenant, String build) {
        return inFleet
                && Ids.isWellFormed(build)
                && pass(exchange, destinations.get().ofBuild(tenant, build));
    }

    /** For deleting a template, which cancels its builds that are under way. */
    public boolean toBuildsOf(Exchange exchange, TenantId tenant, String template) {
        return passOnce(
                exchange,
                () -> builds.of(tenant, template).stream()
                        .filter(build -> !build.state().hasEnded())
                        .flatMap(build -> destinations.get().ofBuild(tenant, build.id()).stream())
                        .findFirst());
    }

    /** For a request about many sandboxes. */
    public Parts parts(Exchange exchange) {
        return new Parts(exchange);
    }

    /** Sorts a request's sandboxes by their hosts, each of which answers for its own. */
    public final class Parts {
        private final Exchange exchange;
        private final Map<String, HostRow> others = new LinkedHashMap<>();

        private Parts(Exchange exchange) {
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
            if (others.isEmpty() || Origin.of(exchange.request()).part()) {
                return List.of();
            }
            List<Inquiry> inquiries = others.values().stream()
                    .map(host -> Inquiry.begin(peers.get(), exchange, host))
                    .toList();
            var replies = new ArrayList<JsonNode>();
            var failures = new ArrayList<FirepitException>();
            for (Inquiry inquiry : inquiries) {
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
    private boolean passOnce(Exchange exchange, Supplier<Optional<HostRow>> choice) {
        return inFleet && Origin.of(exchange.request()).hops() == 0 && pass(exchange, choice.get());
    }

    private boolean pass(Exchange exchange, Optional<HostRow> destination) {
        destination.ifPresent(host -> new Relay(peers.get(), exchange, host).run());
        return destination.isPresent();
    }
}
