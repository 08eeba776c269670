package dev.firepit.fleet.cluster;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.ApprovalTable;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.catalog.fleet.PlacementCandidates;
import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.template.BuildTable;
import dev.firepit.base.catalog.volume.MountTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.lifecycle.SandboxHandover;
import dev.firepit.sandbox.lifecycle.StartupResumer;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.vm.vmm.VmSize;
import dev.firepit.volume.MountRequest;
import dev.firepit.volume.mount.MountResolver;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides which host must handle a request. An empty result means this host, which also handles requests for things
 * that don't exist, by refusing them.
 */
@Singleton
public final class OwnerResolver {
    private final Catalog catalog;
    private final Membership membership;
    private final Placement placement;
    private final HostTable hosts;
    private final PlacementCandidates candidates;
    private final SandboxTable sandboxes;
    private final CheckpointTable checkpoints;
    private final BuildTable builds;
    private final ApprovalTable approvals;
    private final TemplateService templates;
    private final PoolService pools;
    private final SandboxHandover handover;
    private final StartupResumer resumer;
    private final MountTable mounts;
    private final MountResolver volumes;

    OwnerResolver(
            Catalog catalog,
            Membership membership,
            Placement placement,
            HostTable hosts,
            PlacementCandidates candidates,
            SandboxTable sandboxes,
            CheckpointTable checkpoints,
            BuildTable builds,
            ApprovalTable approvals,
            TemplateService templates,
            PoolService pools,
            SandboxHandover handover,
            StartupResumer resumer,
            MountTable mounts,
            MountResolver volumes) {
        this.volumes = volumes;
        this.mounts = mounts;
        this.catalog = catalog;
        this.membership = membership;
        this.placement = placement;
        this.hosts = hosts;
        this.candidates = candidates;
        this.sandboxes = sandboxes;
        this.checkpoints = checkpoints;
        this.builds = builds;
        this.approvals = approvals;
        this.templates = templates;
        this.pools = pools;
        this.handover = handover;
        this.resumer = resumer;
    }

    /**
     * Returns the host that has the sandbox's VM or disk or, if it has neither, a host that can start it. If the
     * sandbox is being handed over, this waits for that to finish.
     */
    public Optional<HostRow> ofSandbox(String id) {
        if (!catalog.isShared()) {
            return Optional.empty();
        }
        handover.await(id);
        return sandboxes.find(id).flatMap(row -> {
            if (row.status().machine() != null && SandboxState.of(row.status()) != SandboxState.LOST) {
                return other(row.ownership().host());
            }
            Optional<HostRow> host = unlessSelf(ifUp(mounts.homeOf(id))
                    .or(() -> placement.forSnapshot(
                            lastSnapshot(row),
                            Sandbox.sizeOf(row.spec()),
                            List.of(row.ownership().host(), catalog.host())))
                    .or(() -> hosts.find(row.ownership().host())
                            .filter(owner -> owner.state().equals(HostRow.READY))));
            if (host.isEmpty() && row.status().isParked()) {
                resumeMoved(row);
            }
            return host;
        });
    }

    /** While a volume's host is down, any host takes the calls about its sandboxes, and refuses to start one. */
    private Optional<HostRow> ifUp(Optional<String> home) {
        return home.flatMap(hosts::find).filter(host -> host.state().equals(HostRow.READY));
    }

    private @Nullable String lastSnapshot(SandboxRow row) {
        return Optional.ofNullable(row.status().snapshot())
                .or(() -> Optional.ofNullable(row.ownership().resumedFrom()))
                .or(() -> Optional.ofNullable(row.ancestry().checkpoint())
                        .flatMap(id -> checkpoints.find(row.tenant(), id))
                        .map(CheckpointRow::snapshot))
                .orElse(null);
    }

    /**
     * Resumes a sandbox that was moved here. A failure is only logged, because the request may need no VM, as a delete
     * doesn't. A request that does need one is told to retry.
     */
    private void resumeMoved(SandboxRow row) {
        try {
            resumer.resume(SandboxId.of(row));
        } catch (FirepitException e) {
            PeriodicJob.logFailure("resuming sandbox " + row.id(), e);
        }
    }

    public Optional<HostRow> ofCreate(
            TenantId tenant,
            @Nullable String template,
            @Nullable String checkpoint,
            @Nullable Integer cpus,
            @Nullable Integer memoryMib,
            @Nullable Integer diskMib,
            List<MountRequest> mounted) {
        if (!catalog.isShared()) {
            return Optional.empty();
        }
        Optional<String> home = volumes.homeOf(tenant, mounted);
        if (home.isPresent()) {
            return unlessSelf(ifUp(home));
        }
        if (checkpoint != null) {
            return checkpoints
                    .find(tenant, checkpoint)
                    .flatMap(row -> chosenOrFallback(placement.forSnapshot(
                            row.snapshot(),
                            RequestLimits.size(cpus, memoryMib, diskMib, Sandbox.sizeOf(row.spec())),
                            List.of())));
        }
        return TemplateReference.tryParse(tenant, requireNonNullElse(template, TemplateService.BASE))
                .flatMap(templates::find)
                .flatMap(found -> {
                    VmSize size = RequestLimits.size(cpus, memoryMib, diskMib, found.size());
                    return !membership.isDraining() && pools.hasWarm(found, size)
                            ? Optional.empty()
                            : chosenOrFallback(placement.forTemplate(found, size));
                });
    }

    /**
     * Returns the chosen host. If no host has room, this host handles the request, since its refusal gives the most
     * detail. If this host is draining, any host that accepts sandboxes handles it instead.
     */
    private Optional<HostRow> chosenOrFallback(Optional<HostRow> chosen) {
        if (chosen.isPresent() || !membership.isDraining()) {
            return unlessSelf(chosen);
        }
        return Optional.of(placement
                .successor(new PlacementCandidates.Requirements(0, 0), _ -> true)
                .orElseThrow(() -> new FirepitException(
                        NO_CAPACITY,
                        "no host of the fleet has room; `%s` shows which are full, draining or away"
                                .formatted(Hint.command("host ls")))));
    }

    /** Whether this host may handle a create itself when the chosen host doesn't answer. */
    public boolean acceptsCreates() {
        return !membership.isDraining();
    }

    /** The host that is running the build, as long as the build hasn't ended. */
    public Optional<HostRow> ofBuild(TenantId tenant, String build) {
        return catalog.isShared() ? builds.hostOf(tenant, build).flatMap(this::other) : Optional.empty();
    }

    /** The host that holds the request which waits for this approval. */
    public Optional<HostRow> ofApproval(TenantId tenant, String approval) {
        return catalog.isShared() ? approvals.hostOf(tenant, approval).flatMap(this::other) : Optional.empty();
    }

    /** The one host that has this id or name. */
    public Optional<HostRow> named(String idOrName) {
        List<HostRow> found = catalog.isShared() ? hosts.named(idOrName) : List.of();
        return found.size() == 1 ? unlessSelf(Optional.of(found.getFirst())) : Optional.empty();
    }

    /** The host that takes the tenant's uploads and new builds. */
    public Optional<HostRow> builder(TenantId tenant) {
        return catalog.isShared() ? unlessSelf(candidates.builder(tenant)) : Optional.empty();
    }

    /** Answers from memory and never blocks. */
    public boolean isLost(String host) {
        return membership.isLost(host);
    }

    private Optional<HostRow> other(String host) {
        return host.equals(catalog.host()) ? Optional.empty() : hosts.find(host);
    }

    private Optional<HostRow> unlessSelf(Optional<HostRow> host) {
        return host.filter(found -> !found.id().equals(catalog.host()));
    }
}
