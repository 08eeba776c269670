package dev.firepit.fleet.cluster;

import static dev.firepit.base.error.ErrorCode.BUCKET_UNAVAILABLE;
import static dev.firepit.base.error.ErrorCode.SANDBOX_MOVED;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.volume.MountTable;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.fleet.storage.BucketStorage;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxHandover;
import dev.firepit.sandbox.lifecycle.StartupResumer;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Moves this host's sandboxes to other hosts while it is draining. Otherwise it resumes those that were moved here. */
@Singleton
public final class HostDrainer {
    private static final int PAGE_SIZE = 200;
    /** How long to wait after the bucket has failed, or after a sandbox was suspended and then couldn't be moved. */
    private static final Duration BACK_OFF = Duration.ofSeconds(10);

    private final Membership membership;
    private final Lease lease;
    private final SandboxTable sandboxes;
    private final HostTable hosts;
    private final DrainPlacement drainPlacement;
    private final CapacityReporter capacity;
    private final SandboxHandover handover;
    private final StartupResumer resumer;
    private final BucketStorage storage;

    private final Duration gracePeriod;
    private final MountTable mounts;
    private @Nullable Instant drainStartedAt;
    private volatile Instant notBefore = Instant.EPOCH;

    HostDrainer(
            Settings settings,
            Membership membership,
            Lease lease,
            SandboxTable sandboxes,
            HostTable hosts,
            DrainPlacement drainPlacement,
            CapacityReporter capacity,
            SandboxHandover handover,
            StartupResumer resumer,
            BucketStorage storage,
            MountTable mounts) {
        this.mounts = mounts;
        this.membership = membership;
        this.lease = lease;
        this.sandboxes = sandboxes;
        this.hosts = hosts;
        this.drainPlacement = drainPlacement;
        this.capacity = capacity;
        this.handover = handover;
        this.resumer = resumer;
        this.storage = storage;

        gracePeriod = settings.fleet().drainGracePeriod();
    }

    /** Runs one round. Only one thread may call this. */
    public void step() {
        if (!lease.isHeld()) {
            return;
        }
        if (!membership.isDraining()) {
            drainStartedAt = null;
            resumer.run();
            reassignWhatDoesNotFit();
            return;
        }
        drainStartedAt = requireNonNullElseGet(drainStartedAt, Instant::now);
        boolean force = Instant.now().isAfter(drainStartedAt.plus(gracePeriod));
        if (Instant.now().isBefore(notBefore)) {
            return;
        }
        var obstacles = new ArrayList<String>();
        for (List<SandboxRow> page = sandboxes.listOwned("", PAGE_SIZE);
                !page.isEmpty();
                page = sandboxes.listOwned(page.getLast().id(), PAGE_SIZE)) {
            Parallel.map(page, HostInfo.cpus(), row -> tryToMove(row, force))
                    .forEach(obstacle -> obstacle.ifPresent(obstacles::add));
        }
        hosts.setNotice(obstacles.isEmpty() ? null : obstacles.getFirst());
    }

    /**
     * Reassigns arriving sandboxes that no longer fit, because creates have used the memory since this host was chosen.
     */
    private void reassignWhatDoesNotFit() {
        for (SandboxRow row : sandboxes.parked()) {
            HostRow.Capacity room = capacity.room();
            if (row.status().snapshot() != null
                    && (!room.open() || room.freeMib() < row.spec().memoryMib())
                    && mounts.homeOf(row.id()).isEmpty()) {
                drainPlacement.reserve(row).ifPresent(reservation -> {
                    try (reservation) {
                        handover.assign(row, reservation.host());
                    }
                });
            }
        }
    }

    /** Returns the reason why the sandbox couldn't be moved, if there is one to show to the operator. */
    private Optional<String> tryToMove(SandboxRow row, boolean force) {
        if (!membership.isDraining() || Instant.now().isBefore(notBefore)) {
            return Optional.empty();
        }
        try {
            return Cause.of(Cause.Type.DRAIN).call(() -> move(row, force));
        } catch (FirepitException e) {
            if (e.code() == BUCKET_UNAVAILABLE) {
                notBefore = Instant.now().plus(BACK_OFF);
            }
            return e.code() == SANDBOX_NOT_FOUND || e.code() == SANDBOX_MOVED
                    ? Optional.empty()
                    : Optional.of("couldn't move sandbox %s: %s".formatted(row.id(), e.getMessage()));
        }
    }

    private Optional<String> move(SandboxRow row, boolean force) {
        if (mounts.homeOf(row.id()).isPresent()) {
            return Optional.of(
                    "sandbox %s mounts a volume in this host's store; remove that mount, or delete the sandbox"
                            .formatted(row.id()));
        }
        boolean awake = row.status().isInMemory() || row.status().isParked();
        Optional<DrainPlacement.Reservation> successor = awake ? drainPlacement.reserve(row) : drainPlacement.any();
        if (successor.isEmpty()) {
            return Optional.of("no other host has room for sandbox %s, and the same VMM and CPU".formatted(row.id()));
        }
        try (var reservation = successor.get()) {
            // Check the bucket first, so that an outage doesn't suspend a running sandbox for nothing.
            if (awake) {
                storage.requireBucket();
            }
            return handOver(row, reservation.host(), force);
        }
    }

    private Optional<String> handOver(SandboxRow row, String successor, boolean force) {
        var id = SandboxId.of(row);
        Optional<SandboxRow> parked = handover.park(id, force);
        if (parked.isEmpty()) {
            return Optional.of("waiting for the open calls of sandbox " + id);
        }
        try {
            storage.store(requireNonNull(parked.get().status().snapshot()), row.tenant());
        } catch (FirepitException e) {
            notBefore = Instant.now().plus(BACK_OFF);
            resumer.resume(id);
            throw e;
        }
        handover.assign(parked.get(), successor);
        return Optional.empty();
    }
}
