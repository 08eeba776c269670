package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.NAME_TAKEN;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.ExpiryRules;
import dev.firepit.sandbox.Labels;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxNames;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.snapshot.SnapshotPins.Pin;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Captures a sandbox once and restores it many times. Either every child is made, or none. */
@Singleton
public final class ForkService {
    private static final int MAX_CHILDREN = 100;
    private static final int MAX_NAMING_TRIES = 100;

    private final SandboxTable table;
    private final SandboxNames names;
    private final LiveSandboxes live;
    private final SandboxCapturer capturer;
    private final VmStarter starter;
    private final StartAfterBoot startAfterBoot;
    private final QuotaService quotas;
    private final ExpiryRules expiry;
    private final Clock clock;
    private final MountService mounts;

    ForkService(
            SandboxTable table,
            SandboxNames names,
            LiveSandboxes live,
            SandboxCapturer capturer,
            VmStarter starter,
            StartAfterBoot startAfterBoot,
            QuotaService quotas,
            ExpiryRules expiry,
            Clock clock,
            MountService mounts) {
        this.mounts = mounts;
        this.table = table;
        this.names = names;
        this.live = live;
        this.capturer = capturer;
        this.starter = starter;
        this.startAfterBoot = startAfterBoot;
        this.quotas = quotas;
        this.expiry = expiry;
        this.clock = clock;
    }

    /** Children get the parent's variables, policies, mounts and labels, with these labels on top, but not its expiry. */
    public List<Sandbox> fork(SandboxId id, int count, Map<String, String> labels, @Nullable Duration ttl) {
        return fork(id, count, null, labels, ttl, Optional.empty());
    }

    /**
     * A single child gets {@code name}, and several get it with numbers. Without one, the children of a named parent get
     * its name with numbers. {@code network} replaces the parent's network policy.
     */
    public List<Sandbox> fork(
            SandboxId id,
            int count,
            @Nullable String name,
            Map<String, String> labels,
            @Nullable Duration ttl,
            Optional<NetworkPolicy> network) {
        RequestLimits.checkRange("count", count, 1, MAX_CHILDREN);
        RequestLimits.checkTtl(ttl);
        SandboxNames.check(name);
        List<SandboxId> ids =
                Stream.generate(() -> SandboxId.next(id.tenant())).limit(count).toList();
        VmSize size = Sandbox.sizeOf(live.row(id).spec());
        names.requireFree(id.tenant(), count == 1 ? name : null);
        try (var _ =
                quotas.claimNew(id.tenant(), ids.stream().map(SandboxId::value).toList(), size)) {
            List<Sandbox> children = fork(id, size, ids, name, labels, ttl, network);
            ids.forEach(child -> RequestContext.recordCreated(child.value()));
            return awaitStartCommands(children);
        }
    }

    /** The children of a sandbox that was suspended without its memory have booted. */
    private List<Sandbox> awaitStartCommands(List<Sandbox> children) {
        return children.stream().map(startAfterBoot::awaitReady).toList();
    }

    private List<Sandbox> fork(
            SandboxId id,
            VmSize claimed,
            List<SandboxId> ids,
            @Nullable String name,
            Map<String, String> labels,
            @Nullable Duration ttl,
            Optional<NetworkPolicy> network) {
        SandboxRow parent;
        Map<String, String> merged;
        List<MountRow> volumes;
        Pin captured;
        try (var _ = live.lock(id)) {
            parent = live.row(id);
            if (!Sandbox.sizeOf(parent.spec()).differsOnlyInDisk(claimed)) {
                throw new FirepitException(
                        WRONG_STATE, "sandbox %s was resized during this call; try again".formatted(id));
            }
            merged = Labels.inherit(parent.labels(), labels);
            RequestLimits.checkLabels(merged);
            volumes = mounts.of(id);
            captured = capturer.full(id, "fork", false);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
        try (Pin source = captured;
                var locks = new Undo();
                var undo = new Undo()) {
            ids.forEach(child -> locks.add(live.lock(child)::close));
            var started = new ConcurrentHashMap<SandboxId, Machine>();
            undo.add(() -> started.values().forEach(Machine::destroy));
            String policy = network.map(NetworkPolicy::toColumn).orElse(parent.network());
            String defaults = parent.spec().defaults();
            startAll(
                    source,
                    ids.stream()
                            .map(child -> new VmStarter.Owner(child, defaults, policy, volumes, null))
                            .toList(),
                    started);
            List<SandboxRow> rows = insert(
                    parent,
                    ids,
                    name,
                    volumes,
                    (child, its) ->
                            childRow(parent, child, its, requireNonNull(started.get(child)), merged, ttl, network));
            started.forEach(live::put);
            undo.dismiss();
            return rows.stream().map(Sandbox::of).toList();
        }
    }

    /** Commits the children, in the order of their ids. If another call takes a numbered name first, it picks again. */
    private List<SandboxRow> insert(
            SandboxRow parent,
            List<SandboxId> ids,
            @Nullable String name,
            List<MountRow> volumes,
            BiFunction<SandboxId, @Nullable String, SandboxRow> rowOf) {
        String stem = name == null ? parent.name() : ids.size() > 1 ? name : null;
        for (int tries = 1; ; tries++) {
            List<String> numbered = stem == null ? List.of() : names.numbered(parent.tenant(), stem, ids.size());
            List<SandboxRow> rows = IntStream.range(0, ids.size())
                    .mapToObj(index -> rowOf.apply(ids.get(index), stem == null ? name : numbered.get(index)))
                    .toList();
            try {
                table.insert(rows, mounts.inserts(ids, volumes));
                return rows;
            } catch (FirepitException e) {
                if (e.code() != NAME_TAKEN || stem == null || tries == MAX_NAMING_TRIES) {
                    throw e;
                }
            }
        }
    }

    private void startAll(Pin source, List<VmStarter.Owner> children, Map<SandboxId, Machine> started) {
        var failed = new AtomicBoolean();
        Parallel.forEach(children, HostInfo.cpus(), child -> {
            try {
                if (!failed.get()) {
                    started.put(
                            child.id(),
                            starter.from(source, child, false, false).machine());
                }
            } catch (RuntimeException e) {
                failed.set(true);
                throw e;
            }
        });
    }

    private SandboxRow childRow(
            SandboxRow parent,
            SandboxId id,
            @Nullable String name,
            Machine machine,
            Map<String, String> labels,
            @Nullable Duration ttl,
            Optional<NetworkPolicy> network) {
        return new SandboxRow(
                id.tenant(),
                id.value(),
                name,
                table.newOwnership(),
                new Running(machine.id(), null),
                parent.spec(),
                new SandboxRow.Ancestry(
                        parent.ancestry().lineage(), parent.ancestry().checkpoint(), parent.id()),
                Map.copyOf(labels),
                parent.policy(),
                network.map(NetworkPolicy::toColumn).orElse(parent.network()),
                parent.ingress(),
                clock.instant(),
                expiry.expiryAfter(ttl),
                null);
    }
}
