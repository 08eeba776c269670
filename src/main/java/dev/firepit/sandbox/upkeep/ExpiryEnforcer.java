package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.CheckpointDeletion;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.Timestamps;
import dev.firepit.sandbox.lifecycle.LifecycleService;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.sandbox.lifecycle.SandboxDeleter;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Deletes or suspends a sandbox at the end of its time to live. The commit that does so checks the time and the policy
 * again, so a renewal or a new policy that was acknowledged before it always wins.
 */
@Singleton
public final class ExpiryEnforcer {
    private static final Duration RETRY = Duration.ofMinutes(1);

    private final SandboxTable table;
    private final SandboxUpdates updates;
    private final LiveSandboxes live;
    private final LifecycleService lifecycle;
    private final SandboxDeleter deleter;

    ExpiryEnforcer(
            SandboxTable table,
            SandboxUpdates updates,
            LiveSandboxes live,
            LifecycleService lifecycle,
            SandboxDeleter deleter) {
        this.table = table;
        this.updates = updates;
        this.live = live;
        this.lifecycle = lifecycle;
        this.deleter = deleter;
    }

    public static boolean hasExpired(SandboxRow row) {
        return row.expiresAt() != null && !row.expiresAt().isAfter(Instant.now());
    }

    /** The row may be out of date. */
    void expire(SandboxRow row) {
        var id = SandboxId.of(row);
        if (LifecyclePolicy.ofColumn(row.policy()).suspendsOnExpiry()) {
            suspend(id);
        } else {
            var _ = deleter.deleteIf(id, this::isDueForDeletion, CheckpointDeletion.AUTOMATIC.retentions());
        }
    }

    private boolean isDueForDeletion(SandboxRow row) {
        LifecyclePolicy policy = LifecyclePolicy.ofColumn(row.policy());
        // A delete waits for no operation, but it mustn't cut short a suspend that will clear the time to live.
        boolean aboutToBeCleared = policy.resumeTtlSeconds() != null && lifecycle.isSuspending(SandboxId.of(row));
        return hasExpired(row) && !policy.suspendsOnExpiry() && !aboutToBeCleared;
    }

    private void suspend(SandboxId id) {
        try (var _ = live.turn(id);
                var undo = new Undo()) {
            SandboxRow row = live.current(id);
            Sandbox sandbox = Sandbox.of(row);
            if (!hasExpired(row) || !sandbox.policy().suspendsOnExpiry()) {
                return;
            }
            Predicate<SandboxRow> stillDue = now -> hasExpired(now)
                    && Objects.equals(now.policy(), row.policy())
                    && now.tenure().epoch() == row.tenure().epoch();
            if (!sandbox.state().isInMemory()) {
                setExpiryIf(id, stillDue, null);
                return;
            }
            // Otherwise each sweep would stop the guest for a capture that can't be committed.
            table.requireUnlocked();
            // If the suspend fails, say on a full disk, the next try comes later.
            undo.add(() -> setExpiryIf(id, stillDue, Timestamps.expiry(RETRY)));
            boolean keepMemory =
                    !LifecyclePolicy.SUSPEND_DISK.equals(sandbox.policy().onExpiry());
            lifecycle.suspendAtExpiry(id, keepMemory, stillDue);
            undo.dismiss();
        }
    }

    private void setExpiryIf(SandboxId id, Predicate<SandboxRow> test, @Nullable Instant time) {
        var _ = updates.setOptions(
                id.tenant(), id.value(), now -> test.test(now) ? Options.of(now).withExpiry(time) : Options.of(now));
    }
}
