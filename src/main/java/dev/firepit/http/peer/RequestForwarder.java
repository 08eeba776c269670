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
import dev.firepit.fleet.cluster.VolumeHomes;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.RequestBodyReader;
import dev.firepit.http.core.RequestOrigin;
import dev.firepit.http.core.SandboxReferences;
import dev.firepit.http.core.TargetHost;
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
 * Forwards a request to the host of a fleet where it belongs. Its methods block until that host has answered. They
 * throw only while nothing has been sent to the client, so that the caller can report the failure in its own format.
 */
@Singleton
public final class RequestForwarder {
    private final boolean inFleet;

    /** Looked up late, since a single host needs none of them. */
    private final Provider<OwnerResolver> owners;

    private final Provider<PeerClient> peers;
    private final SandboxReferences references;
    private final Provider<VolumeHomes> volumeHomes;
    private final BuildService builds;

    RequestForwarder(
            Settings settings,
            Provider<OwnerResolver> owners,
            Provider<PeerClient> peers,
            SandboxReferences references,
            Provider<VolumeHomes> volumeHomes,
            BuildService builds) {
        this.volumeHomes = volumeHomes;
        inFleet = ListenScope.of(settings).inFleet();
        this.owners = owners;
        this.peers = peers;
        this.references = references;
        this.builds = builds;
    }

    /** Has the destination serve the request. If that is this host, the action runs. */
    public void serveAt(HttpExchange exchange, TargetHost destination, Runnable action) {
        if (forward(exchange, destination)) {
            return;
        }
        try {
            action.run();
        } catch (FirepitException e) {
            if (!followMove(exchange, e)) {
                throw e;
            }
        }
    }

    /** Returns true if another host has answered the request, and false if this host must serve it. */
    public boolean forward(HttpExchange exchange, TargetHost destination) {
        exchange.forwarding().setDestination(destination);
        return inFleet
                && switch (destination) {
                    case TargetHost.AnyHost _ -> false;
                    case TargetHost.SandboxOwner(String sandbox) -> relay(exchange, ownerOf(sandbox));
                    case TargetHost.ApprovalOwner(TenantId tenant, String approval) ->
                        Ids.isWellFormed(approval)
                                && relay(exchange, owners.get().ofApproval(tenant, approval));
                    case TargetHost.NamedSandboxOwner(TenantId tenant, String idOrName) ->
                        forward(
                                exchange,
                                new TargetHost.SandboxOwner(references
                                        .resolve(exchange, tenant, idOrName)
                                        .value()));
                    case TargetHost.Named(String host) ->
                        relay(exchange, owners.get().named(host));
                    case TargetHost.Builder(TenantId tenant) ->
                        relayFromFirstHost(exchange, () -> owners.get().builder(tenant));
                    case TargetHost.VolumeHome(TenantId tenant, String name) ->
                        relay(exchange, volumeHomes.get().ofName(tenant, name));
                    case TargetHost.VolumeHomeById(TenantId tenant, String id) ->
                        relay(exchange, volumeHomes.get().ofId(tenant, id));
                    case TargetHost.NewVolumeHome(TenantId tenant) ->
                        relayFromFirstHost(exchange, () -> volumeHomes.get().forNew(tenant));
                    case TargetHost.BuildOwner(TenantId tenant, String build) ->
                        Ids.isWellFormed(build) && relay(exchange, owners.get().ofBuild(tenant, build));
                    case TargetHost.TemplateBuildOwner(TenantId tenant, String template) ->
                        relayFromFirstHost(exchange, () -> builderOf(tenant, template));
                };
    }

    /** Forwards a request that failed here only because its sandbox has just moved. Returns whether it did. */
    public boolean followMove(HttpExchange exchange, FirepitException failure) {
        return failure.code() == ErrorCode.SANDBOX_MOVED
                && exchange.forwarding().destination() instanceof TargetHost.SandboxOwner owner
                && exchange.forwarding().isPossible()
                && forward(exchange, owner);
    }

    /**
     * Chooses the host for a new sandbox, and returns only if that is this host. The choice depends on the body, so it
     * is made by the handler, after {@link RequestBodyReader#readWhole} has read it.
     *
     * @throws ForwardedException once another host has answered
     */
    public void placeCreate(HttpExchange exchange, SandboxRequest request) {
        try {
            if (inFleet && relayFromFirstHost(exchange, () -> hostForCreate(exchange.tenant(), request))) {
                throw new ForwardedException();
            }
        } catch (FirepitException e) {
            // A host that has just died is still chosen for a moment. It received nothing, so nothing is created twice.
            boolean createHere = e.code() == ErrorCode.HOST_UNREACHABLE
                    && !exchange.forwarding().wasForwarded()
                    && request.checkpoint() == null
                    && owners.get().acceptsCreates();
            if (!createHere) {
                throw e;
            }
        }
    }

    private Optional<HostRow> hostForCreate(TenantId tenant, SandboxRequest request) {
        return owners.get()
                .ofCreate(
                        tenant,
                        request.template(),
                        request.checkpoint(),
                        request.cpus(),
                        request.memoryMib(),
                        request.diskMib(),
                        request.volumes());
    }

    private Optional<HostRow> builderOf(TenantId tenant, String template) {
        return builds.of(tenant, template).stream()
                .filter(build -> !build.state().hasEnded())
                .flatMap(build -> owners.get().ofBuild(tenant, build.id()).stream())
                .findFirst();
    }

    /** Begins a request that concerns sandboxes on several hosts. */
    public FanOut fanOut(HttpExchange exchange) {
        return new FanOut(exchange);
    }

    /** Sorts a request's sandboxes by their hosts, each of which answers for its own. */
    public final class FanOut {
        private final HttpExchange exchange;
        private final Map<String, HostRow> others = new LinkedHashMap<>();

        private FanOut(HttpExchange exchange) {
            this.exchange = exchange;
        }

        /** Whether this host handles the sandbox. If not, {@link #askOtherHosts} will ask its owner. */
        public boolean isHere(Sandbox sandbox) {
            boolean anyHost = sandbox.state() == SandboxState.SUSPENDED || sandbox.state() == SandboxState.LOST;
            Optional<HostRow> owner =
                    anyHost ? Optional.empty() : ownerOf(sandbox.id().value());
            owner.ifPresent(host -> others.put(host.id(), host));
            return owner.isEmpty();
        }

        /**
         * The other hosts' replies to the same request. If one host fails, the others still do their part before the
         * failure is thrown.
         */
        public List<JsonNode> askOtherHosts() {
            if (others.isEmpty() || RequestOrigin.of(exchange.request()).part()) {
                return List.of();
            }
            List<PeerQuery> queries = others.values().stream()
                    .map(host -> PeerQuery.begin(peers.get(), exchange, host))
                    .toList();
            var replies = new ArrayList<JsonNode>();
            var failures = new ArrayList<FirepitException>();
            for (PeerQuery query : queries) {
                try {
                    replies.add(query.await());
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
        return inFleet && Ids.isWellFormed(sandbox) ? owners.get().ofSandbox(sandbox) : Optional.empty();
    }

    /** For a choice that another host might make differently: only the host that the client called makes it. */
    private boolean relayFromFirstHost(HttpExchange exchange, Supplier<Optional<HostRow>> choice) {
        return RequestOrigin.of(exchange.request()).hops() == 0 && relay(exchange, choice.get());
    }

    private boolean relay(HttpExchange exchange, Optional<HostRow> destination) {
        destination.ifPresent(host -> new PeerRelay(peers.get(), exchange, host).run());
        return destination.isPresent();
    }
}
