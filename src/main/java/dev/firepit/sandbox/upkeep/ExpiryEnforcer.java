package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.CheckpointDeletion;
import dev.firepit.sandbox.ExpiryRules;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.LifecycleService;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.sandbox.lifecycle.SandboxDeleter;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Deletes or suspends a sandbox at the end of its time to live. The commit that does so checks the time and the policy
 * again, so a renewal or a new policy that was acknowledged before it always wins.
 */
@Singleton
final class ExpiryEnforcer {
    private static final Duration RETRY_DELAY = Duration.ofMinutes(1);

    private final SandboxTable table;
    private final SandboxUpdates updates;
    private final LiveSandboxes live;
    private final LifecycleService lifecycle;
    private final SandboxDeleter deleter;
    private final ExpiryRules expiry;

    ExpiryEnforcer(
            SandboxTable table,
            SandboxUpdates updates,
            LiveSandboxes live,
            LifecycleService lifecycle,
            SandboxDeleter deleter,
            ExpiryRules expiry) {
        this.table = table;
        this.updates = updates;
        this.live = live;
        this.lifecycle = lifecycle;
        this.deleter = deleter;
        this.expiry = expiry;
    }

    /** The row may be out of date, so each path checks it again. */
    void expire(SandboxRow row) {
        var id = SandboxId.of(row);
        if (LifecyclePolicy.ofColumn(row.policy()).suspendsOnExpiry()) {
            suspend(id);
        } else {
            var _ = deleter.deleteIf(
                    id,
                    current -> expiry.isDueForDeletion(current, lifecycle.isSuspending(id)),
                    CheckpointDeletion.AUTOMATIC.retentions());
        }
    }

    private void suspend(SandboxId id) {
        try (var _ = live.lock(id);
                var undo = new Undo()) {
            SandboxRow row = live.current(id);
            Sandbox sandbox = Sandbox.of(row);
            if (!expiry.hasExpired(row) || !sandbox.policy().suspendsOnExpiry()) {
                return;
            }
            Predicate<SandboxRow> stillDue = expiry.stillExpired(row);
            if (!sandbox.state().isInMemory()) {
                setExpiryIf(id, stillDue, null);
                return;
            }
            // Check the catalog first, or each attempt would stop the guest for a capture that can't be committed.
            table.requireWritable();
            // If the suspend fails, say on a full disk, the next try comes later.
            undo.add(() -> setExpiryIf(id, stillDue, expiry.expiryAfter(RETRY_DELAY)));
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
