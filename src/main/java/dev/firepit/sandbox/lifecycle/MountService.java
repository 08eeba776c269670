package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.catalog.volume.MountTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.vm.machine.Machine;
import dev.firepit.volume.MountRequest;
import dev.firepit.volume.mount.MachineMounts;
import dev.firepit.volume.mount.MountResolver;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Adds and removes a sandbox's mounts. The catalog has the list, and each VM of the sandbox is given it as it starts. */
@Singleton
public final class MountService {
    private final MountTable table;
    private final MountResolver resolver;
    private final MachineMounts machines;
    private final LiveSandboxes live;

    MountService(MountTable table, MountResolver resolver, MachineMounts machines, LiveSandboxes live) {
        this.table = table;
        this.resolver = resolver;
        this.machines = machines;
        this.live = live;
    }

    public List<MountRow> of(SandboxId id) {
        return table.of(id.value());
    }

    /** The mounts of those of these sandboxes that have any, by their ids. */
    public Map<String, List<MountRow>> ofEach(List<Sandbox> sandboxes) {
        return table.ofEach(
                sandboxes.stream().map(sandbox -> sandbox.id().value()).toList());
    }

    /** Returns once the guest has the mount. The sandbox must be running. */
    public Sandbox add(SandboxId id, MountRequest request) {
        try (var _ = live.lock(id);
                var undo = new Undo()) {
            SandboxRow row = live.current(id);
            if (!(row.status() instanceof SandboxStatus.Running)) {
                throw LiveSandboxes.wrongState(Sandbox.of(row), "mount a volume in");
            }
            List<MountRow> before = of(id);
            MountRequest.requireApart(
                    List.of(request), before.stream().map(MountRow::path).toList());
            MountRow mount = resolver.resolve(id.tenant(), List.of(request)).getFirst();
            Machine machine = live.requireMachine(id);
            undo.add(() -> setOrCutOff(id, machine, before));
            machines.addTo(id.value(), machine, before, mount);
            table.add(row, mount);
            undo.dismiss();
            return Sandbox.of(row);
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    /** Works in any state. When it returns, the host no longer serves the mount, whatever the guest has done. */
    public void remove(SandboxId id, String path) {
        try (var _ = live.lock(id)) {
            SandboxRow row = live.current(id);
            String wanted = MountRequest.absolutePath("path", path);
            var mounts = new ArrayList<>(of(id));
            MountRow removed = mounts.stream()
                    .filter(mount -> mount.path().equals(wanted))
                    .findFirst()
                    .orElseThrow(() -> FirepitException.inField(
                            ErrorCode.VOLUME_NOT_FOUND,
                            "path",
                            "sandbox %s has no volume at '%s'".formatted(id, wanted)));
            mounts.remove(removed);
            table.remove(row, wanted);
            live.machine(id).ifPresent(machine -> setOrCutOff(id, machine, mounts));
            if (mounts.stream().noneMatch(mount -> mount.volume().equals(removed.volume()))) {
                machines.forget(id.value(), removed);
            }
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    private void setOrCutOff(SandboxId id, Machine machine, List<MountRow> mounts) {
        try {
            if (!machine.isPaused()) {
                machines.set(id.value(), machine, mounts, false);
                return;
            }
        } catch (FirepitException e) {
            PeriodicJob.logFailure("changing the mounts of sandbox " + id, e);
        }
        machines.restrict(machine, mounts);
    }

    List<MountRow> resolve(TenantId tenant, List<MountRequest> requests) {
        return resolver.resolve(tenant, requests);
    }

    /** The statements that give new sandboxes these mounts. */
    Statement[] inserts(List<SandboxId> ids, List<MountRow> mounts) {
        return ids.stream()
                .flatMap(id -> table.inserts(id.value(), mounts).stream())
                .toArray(Statement[]::new);
    }

    /** Gives a VM that has just started its mounts. See {@link MachineMounts#set}. */
    void attach(SandboxId id, Machine machine, List<MountRow> mounts, boolean sameGuest) {
        machines.set(id.value(), machine, mounts, sameGuest);
    }

    /** See {@link MachineMounts#setOfNew}. */
    void attachToNew(SandboxId id, Machine machine, List<MountRow> mounts) {
        machines.setOfNew(id.value(), machine, mounts);
    }

    void whileAdopting(Runnable adoption) {
        machines.whileAdopting(adoption);
    }

    void adopt(SandboxId id, Machine machine, boolean paused) {
        PeriodicJob.runAndLogFailure(
                "serving the volumes of sandbox " + id, () -> machines.adopt(id.value(), machine, of(id), paused));
    }

    /** Has a guest that runs again notice its new server, and any mount that it has lost. A failure is only logged. */
    void catchUp(SandboxId id, Machine machine, boolean adopted) {
        if (machines.isOutdated(machine) || (adopted && machine.guest().hasHadVolumes())) {
            PeriodicJob.runAndLogFailure(
                    "reconnecting the volumes of sandbox " + id,
                    () -> machines.set(id.value(), machine, of(id), false));
        }
    }

    void forget(SandboxId id, List<MountRow> mounts) {
        mounts.forEach(mount -> machines.forget(id.value(), mount));
    }
}
