package dev.firepit.sandbox.diff;

import static dev.firepit.base.error.ErrorCode.NOT_READY;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.checkpoint.DiskImageProvider;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.vm.agent.GuestFiles;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/**
 * Reads the files of a checkpoint, or of a sandbox without waking it. Each call gets a VM of its own, whose agent takes
 * that disk for its root, so links and users mean what they did in the sandbox.
 */
@Singleton
public final class DiskReader {
    private static final Duration DEADLINE = Duration.ofMinutes(5);

    private final SandboxService sandboxes;
    private final DiskImageProvider disks;
    private final InspectionVms vms;

    // The VM lasts as long as its client reads, so these aren't the permits of diffs, which all tenants share.
    private final KeyedLocks<TenantId> tenantLocks = new KeyedLocks<>(
            new WaitLimit(DEADLINE, NOT_READY, "a tenant reads one stored disk at a time, so try again later"),
            _ -> "another read");

    DiskReader(SandboxService sandboxes, DiskImageProvider disks, InspectionVms vms) {
        this.sandboxes = sandboxes;
        this.disks = disks;
        this.vms = vms;
    }

    /** Gives {@code call} the files, and the user that is named or else the template's. */
    public <T> T readCheckpoint(
            TenantId tenant, String id, Optional<String> user, BiFunction<GuestFiles, String, T> call) {
        return read(tenant, () -> disks.ofCheckpoint(tenant, id), user, call);
    }

    /** Like {@link #readCheckpoint}, for a sandbox, which its own agent answers for while it runs. */
    public <T> T readSandbox(SandboxId id, Optional<String> user, BiFunction<GuestFiles, String, T> call) {
        SandboxAccess running;
        try {
            running = sandboxes.open(id, false);
        } catch (FirepitException e) {
            if (e.code() != WRONG_STATE) {
                throw e;
            }
            return read(id.tenant(), () -> disks.ofSandbox(id), user, call);
        }
        try (running) {
            return call.apply(running.guest().files(), running.user(user));
        }
    }

    private <T> T read(
            TenantId tenant,
            Supplier<DiskImageProvider.Single> lend,
            Optional<String> user,
            BiFunction<GuestFiles, String, T> call) {
        try (var _ = tenantLocks.lockInterruptibly(tenant);
                DiskImageProvider.Single disk = lend.get()) {
            return vms.run(
                    tenant,
                    List.of(disk.image()),
                    "the VM that reads the disk failed; try again",
                    (machine, places) -> {
                        machine.guest().enterDisk(places.getFirst(), DEADLINE);
                        return call.apply(machine.guest().files(), user.orElse(disk.user()));
                    });
        } catch (IOException e) {
            throw FirepitException.couldNot("read the disk", e);
        }
    }
}
