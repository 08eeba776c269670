package dev.firepit.fleet;

import static dev.firepit.error.ErrorCode.NO_CAPACITY;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.catalog.BuildTable;
import dev.firepit.catalog.Candidates;
import dev.firepit.catalog.Catalog;
import dev.firepit.catalog.CheckpointRow;
import dev.firepit.catalog.CheckpointTable;
import dev.firepit.catalog.HostRow;
import dev.firepit.catalog.HostTable;
import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.catalog.TenantId;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.host.Chore;
import dev.firepit.pool.Pools;
import dev.firepit.sandbox.Departures;
import dev.firepit.sandbox.Limits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.Unparking;
import dev.firepit.template.Reference;
import dev.firepit.template.Templates;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Says which host must answer a call. None means this one, which is also where a call that names nothing is refused. */
@Singleton
public final class Destinations {
    private final Catalog catalog;
    private final Membership membership;
    private final Placement placement;
    private final HostTable hosts;
    private final Candidates candidates;
    private final SandboxTable sandboxes;
    private final CheckpointTable checkpoints;
    private final BuildTable builds;
    private final Templates templates;
    private final Pools pools;
    private final Departures departures;
    private final Unparking unparking;

    Destinations(
            Catalog catalog,
            Membership membership,
            Placement placement,
            HostTable hosts,
            Candidates candidates,
            SandboxTable sandboxes,
            CheckpointTable checkpoints,
            BuildTable builds,
            Templates templates,
            Pools pools,
            Departures departures,
            Unparking unparking) {
        this.catalog = catalog;
        this.membership = membership;
        this.placement = placement;
        this.hosts = hosts;
        this.candidates = candidates;
        this.sandboxes = sandboxes;
        this.checkpoints = checkpoints;
        this.builds = builds;
        this.templates = templates;
        this.pools = pools;
        this.departures = departures;
        this.unparking = unparking;
    }

    /** The host with its VM or disk; for one that has neither, a host that could start it. One that is on the move is waited for. */
    public Optional<HostRow> ofSandbox(String id) {
        if (!catalog.isShared()) {
            return Optional.empty();
        }
        departures.await(id);
        return sandboxes.find(id).flatMap(row -> {
            if (row.status().machine() != null && !row.status().state().equals(SandboxState.LOST.wireName())) {
                return other(row.tenure().host());
            }
            Optional<HostRow> host = unlessSelf(placement
                    .forSnapshot(
                            lastSnapshot(row),
                            Sandbox.sizeOf(row.shape()),
                            List.of(row.tenure().host(), catalog.host()))
                    .or(() -> hosts.find(row.tenure().host())
                            .filter(owner -> owner.state().equals(HostRow.READY))));
            if (host.isEmpty() && row.status().resumeAs() != null) {
                unpark(row);
            }
            return host;
        });
    }

    private @Nullable String lastSnapshot(SandboxRow row) {
        return Optional.ofNullable(row.status().snapshot())
                .or(() -> Optional.ofNullable(row.tenure().resumedFrom()))
                .or(() -> Optional.ofNullable(row.descent().checkpoint())
                        .flatMap(id -> checkpoints.find(row.tenant(), id))
                        .map(CheckpointRow::snapshot))
                .orElse(null);
    }

    /** The call may be one that needs no VM, such as a delete; any other is told to try again. */
    private void unpark(SandboxRow row) {
        try {
            unparking.resume(SandboxId.of(row));
        } catch (FirepitException e) {
            Chore.report("resuming sandbox " + row.id(), e);
        }
    }

    public Optional<HostRow> ofCreate(
            TenantId tenant,
            @Nullable String template,
            @Nullable String checkpoint,
            @Nullable Integer cpus,
            @Nullable Integer memoryMib,
            @Nullable Integer diskMib) {
        if (!catalog.isShared()) {
            return Optional.empty();
        }
        if (checkpoint != null) {
            return checkpoints
                    .find(tenant, checkpoint)
                    .flatMap(row ->
                            orHere(placement.forSnapshot(row.snapshot(), Sandbox.sizeOf(row.shape()), List.of())));
        }
        return Reference.tryParse(tenant, requireNonNullElse(template, Templates.BASE))
                .flatMap(templates::find)
                .flatMap(found -> {
                    Size size = Limits.size(cpus, memoryMib, diskMib, found.size());
                    return !membership.isDraining() && pools.hasWarm(found, size)
                            ? Optional.empty()
                            : orHere(placement.forTemplate(found, size));
                });
    }

    /** With no room anywhere, this host's own refusal says most, or else that of any that takes sandboxes. */
    private Optional<HostRow> orHere(Optional<HostRow> chosen) {
        if (chosen.isPresent() || !membership.isDraining()) {
            return unlessSelf(chosen);
        }
        return Optional.of(placement
                .successor(new Candidates.Need(0, 0, null), _ -> true)
                .orElseThrow(() -> new FirepitException(
                        NO_CAPACITY,
                        "no host of the fleet has room; `%s` shows which are full, draining or away"
                                .formatted(Hint.command("host ls")))));
    }

    /** Whether this host may stand in for one that was chosen and doesn't answer. */
    public boolean takesCreates() {
        return !membership.isDraining();
    }

    /** The host that runs it, until it has ended. */
    public Optional<HostRow> ofBuild(TenantId tenant, String build) {
        return catalog.isShared() ? builds.hostOf(tenant, build).flatMap(this::other) : Optional.empty();
    }

    /** The host that takes the tenant's uploads and new builds. */
    public Optional<HostRow> builder(TenantId tenant) {
        return catalog.isShared() ? unlessSelf(candidates.builder(tenant)) : Optional.empty();
    }

    /** Never blocks. */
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
