package dev.firepit.sandbox.lifecycle;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.ExpiryRules;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gives a sandbox another size. A disk grows under the running guest. Any other change boots a new VM from the disk,
 * and the old one, which waits paused, runs on if that fails.
 */
@Singleton
public final class ResizeService {
    private static final String REBOOT_NOTICE =
            "was rebooted for its new size: its files are kept, and its processes are gone";

    private final LiveSandboxes live;
    private final SandboxStatusWriter statuses;
    private final SandboxUpdates updates;
    private final LifecycleService lifecycle;
    private final Suspender suspender;
    private final VmStarter starter;
    private final StartAfterBoot startAfterBoot;
    private final MachineService machines;
    private final SnapshotPins pins;
    private final MemoryBudget budget;
    private final QuotaService quotas;
    private final ExpiryRules expiry;

    ResizeService(
            LiveSandboxes live,
            SandboxStatusWriter statuses,
            SandboxUpdates updates,
            LifecycleService lifecycle,
            Suspender suspender,
            VmStarter starter,
            StartAfterBoot startAfterBoot,
            MachineService machines,
            SnapshotPins pins,
            MemoryBudget budget,
            QuotaService quotas,
            ExpiryRules expiry) {
        this.live = live;
        this.statuses = statuses;
        this.updates = updates;
        this.lifecycle = lifecycle;
        this.suspender = suspender;
        this.starter = starter;
        this.startAfterBoot = startAfterBoot;
        this.machines = machines;
        this.pins = pins;
        this.budget = budget;
        this.quotas = quotas;
        this.expiry = expiry;
    }

    /**
     * A value that is null stays as it is. If anything changes, the sandbox is running afterwards.
     *
     * @param mayReboot whether the sandbox may lose its processes, if the change needs that
     */
    public Sandbox resize(
            SandboxId id,
            @Nullable Integer cpus,
            @Nullable Integer memoryMib,
            @Nullable Integer diskMib,
            boolean mayReboot) {
        Sandbox resized;
        try (var _ = live.lock(id)) {
            VmSize from = Sandbox.of(resizable(id)).size();
            VmSize to = RequestLimits.resized(cpus, memoryMib, diskMib, from);
            if (!to.equals(from)) {
                change(id, from, to, mayReboot);
            }
            resized = live.sandbox(id);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
        return startAfterBoot.awaitReady(resized);
    }

    private SandboxRow resizable(SandboxId id) {
        return live.require(id, "resize", Transition.RESIZE);
    }

    private void change(SandboxId id, VmSize from, VmSize to, boolean mayReboot) {
        if (to.diskMib() > from.diskMib()) {
            quotas.requireStorageSpace(id.tenant());
        }
        if (!to.differsOnlyInDisk(from)) {
            budget.requireFits(to);
            if (!mayReboot) {
                throw needsReboot("other vCPUs or memory need a boot");
            }
            reboot(resizable(id), to);
            return;
        }
        Sandbox sandbox = lifecycle.wakeIfPolicyAllows(id);
        boolean running = sandbox.state() == SandboxState.RUNNING;
        if (running && live.requireMachine(id).guest().canGrowDisk()) {
            growLive(resizable(id), to);
        } else if (mayReboot) {
            reboot(resizable(id), to);
        } else {
            throw running
                    ? needsReboot("this sandbox's agent is too old to grow its disk without a boot")
                    : LiveSandboxes.wrongState(sandbox, "grow the disk of");
        }
    }

    private static FirepitException needsReboot(String cause) {
        return FirepitException.invalid(
                "reboot",
                cause + ", which keeps the sandbox's files but ends its processes; set this (--reboot) to allow it");
    }

    private void growLive(SandboxRow row, VmSize size) {
        Machine machine = live.requireMachine(SandboxId.of(row));
        machine.growDisk(size);
        statuses.commit(StatusChange.of(row, Transition.RESIZE, row.status())
                .withSpec(Sandbox.withSize(row.spec(), machine.size())));
    }

    private void reboot(SandboxRow row, VmSize size) {
        live.machine(SandboxId.of(row)).ifPresentOrElse(old -> replace(row, old, size), () -> boot(row, size));
        Optional.ofNullable(row.status().machine()).ifPresent(machines::discard);
    }

    private void replace(SandboxRow row, Machine old, VmSize size) {
        if (!(row.status() instanceof SandboxStatus.Running)) {
            quotas.admitUnpause(row.tenant(), row.status() instanceof SandboxStatus.PausedByHost);
        }
        try (var _ = quotas.claimForResize(row.tenant(), row.id(), old.size(), size);
                var disk = new Undo();
                var undo = new Undo()) {
            var pin = disk.add(
                    pins.pin(suspender
                            .capture(old, Suspender.Contents.DISK, undo)
                            .id()),
                    SnapshotPins.Pin::close);
            install(row, budget.replacing(old.size(), () -> bootFrom(pin, row, size)));
            undo.dismiss();
            old.end();
        }
    }

    private void boot(SandboxRow row, VmSize size) {
        try (var _ = quotas.claimForResume(row.tenant(), row.id(), size)) {
            String snapshot = row.status().snapshot();
            if (snapshot == null) {
                Path disk = machines.diskOf(requireNonNull(row.status().machine()));
                install(row, starter.fromDisk(disk, size, VmStarter.Owner.of(row)));
            } else {
                try (var pin = pins.pin(snapshot)) {
                    install(row, bootFrom(pin, row, size));
                }
            }
        }
        // As after any resume, its policy may give it a time to live.
        var _ = updates.setOptions(row.tenant(), row.id(), now -> expiry.optionsAfterResume(now, Optional.empty()));
    }

    private VmStarter.Started bootFrom(SnapshotPins.Pin snapshot, SandboxRow row, VmSize size) {
        return starter.from(snapshot, VmStarter.Owner.of(row), true, true, _ -> size);
    }

    private void install(SandboxRow row, VmStarter.Started started) {
        var status =
                new SandboxStatus.Running(started.machine().id(), requireNonNullElse(started.notice(), REBOOT_NOTICE));
        live.install(StatusChange.of(row, Transition.RESIZE, status), started.machine());
    }
}
