package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.catalog.sandbox.SandboxCatalogFixture.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.sandbox.SandboxCatalogFixture;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.sandbox.ExpiryRules;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.SandboxUpdate;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Two writers race for one sandbox, on a real catalog with a fixed clock. An operation reads its row, works on the VM,
 * and commits, so each test puts the other writer's commit between that read and that commit. {@link RacesIT} runs the
 * same races through the API with real VMs.
 */
class CommitRacesTest {
    private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");
    private static final Duration HOUR = Duration.ofHours(1);
    private static final LifecyclePolicy SUSPEND_AT_EXPIRY =
            new LifecyclePolicy(null, null, null, null, null, LifecyclePolicy.SUSPEND, null);
    private static final LifecyclePolicy SUSPEND_WHEN_IDLE =
            new LifecyclePolicy(null, 60, null, null, null, null, null);
    private static final LifecyclePolicy TTL_FROM_RESUME = new LifecyclePolicy(null, null, null, null, null, null, 600);

    private static SandboxCatalogFixture sandboxes;

    private final ExpiryRules expiry = new ExpiryRules(Clock.fixed(NOW, ZoneOffset.UTC));

    @BeforeAll
    static void openCatalog(@TempDir Path folder) {
        sandboxes = new SandboxCatalogFixture(folder);
    }

    @Test
    void aSandboxIsDeletedAtItsDeadlineAndNotBefore() {
        assertThat(deleteAtExpiry(create(LifecyclePolicy.NONE, NOW.plusMillis(1)), false))
                .isFalse();
        assertThat(deleteAtExpiry(create(LifecyclePolicy.NONE, null), false)).isFalse();
        assertThat(deleteAtExpiry(create(LifecyclePolicy.NONE, NOW), false)).isTrue();
    }

    @Test
    void aRenewalBeforeTheCommitOfAnExpiryKeepsTheSandbox() {
        SandboxRow seen = create(LifecyclePolicy.NONE, NOW);
        update(seen, new SandboxUpdate().extendTtl(HOUR));

        assertThat(deleteAtExpiry(seen, false)).isFalse();
        assertThat(sandboxes.reread(seen).expiresAt()).isEqualTo(NOW.plus(HOUR));
    }

    @Test
    void aRenewalAfterTheCommitOfAnExpiryFindsNoSandbox() {
        SandboxRow seen = create(LifecyclePolicy.NONE, NOW);

        assertThat(deleteAtExpiry(seen, false)).isTrue();
        assertThat(update(seen, new SandboxUpdate().ttl(HOUR))).isFalse();
    }

    @Test
    void aRenewalCancelsASuspendAtExpiry() {
        SandboxRow seen = create(SUSPEND_AT_EXPIRY, NOW);
        update(seen, new SandboxUpdate().ttl(HOUR));

        assertThat(suspend(seen, expiry.stillExpired(seen), true)).isFalse();
        assertStillRunning(seen);
        assertThat(sandboxes.reread(seen).expiresAt()).isEqualTo(NOW.plus(HOUR));
    }

    @Test
    void aSuspendAtExpiryClearsTheDeadlineInTheSameCommit() {
        SandboxRow seen = create(SUSPEND_AT_EXPIRY, NOW);

        assertThat(suspend(seen, expiry.stillExpired(seen), true)).isTrue();
        assertThat(sandboxes.reread(seen).status()).isEqualTo(new Suspended("snapshot"));
        assertThat(sandboxes.reread(seen).expiresAt()).isNull();
    }

    @Test
    void aNewPolicyDecidesWhatAnExpiryDoes() {
        SandboxRow toDelete = create(LifecyclePolicy.NONE, NOW);
        update(toDelete, new SandboxUpdate().policy(SUSPEND_AT_EXPIRY));
        assertThat(deleteAtExpiry(toDelete, false)).isFalse();

        SandboxRow toSuspend = create(SUSPEND_AT_EXPIRY, NOW);
        update(toSuspend, new SandboxUpdate().policy(LifecyclePolicy.NONE));
        assertThat(suspend(toSuspend, expiry.stillExpired(toSuspend), true)).isFalse();
        assertStillRunning(toSuspend);
    }

    @Test
    void anExpiryWaitsOnlyForASuspendThatWillClearTheDeadline() {
        assertThat(deleteAtExpiry(create(LifecyclePolicy.NONE, NOW), true)).isTrue();

        SandboxRow seen = create(TTL_FROM_RESUME, NOW);
        assertThat(deleteAtExpiry(seen, true)).isFalse();
        assertThat(suspend(seen, _ -> true, false)).isTrue();
        assertThat(deleteAtExpiry(seen, false)).isFalse();
    }

    @Test
    void aDeleteDuringASuspendFailsTheSuspendAndReleasesTheMachine() {
        SandboxRow seen = create(LifecyclePolicy.NONE, null);

        assertThat(delete(seen)).isEqualTo(seen.status());
        assertRefused(ErrorCode.SANDBOX_MOVED, () -> suspend(seen, _ -> true, false));
        assertThat(sandboxes.table.find(seen.id())).isEmpty();
        assertThat(sandboxes.events(seen)).containsExactly("created", "deleted");
    }

    @Test
    void aDeleteJustAfterASuspendReleasesTheSnapshot() {
        SandboxRow seen = create(LifecyclePolicy.NONE, null);

        assertThat(suspend(seen, _ -> true, false)).isTrue();
        assertThat(delete(seen)).isEqualTo(new Suspended("snapshot"));
    }

    @Test
    void aNewPolicyCancelsAnIdleSuspend() {
        SandboxRow seen = create(SUSPEND_WHEN_IDLE, null);
        update(seen, new SandboxUpdate().policy(LifecyclePolicy.NONE));

        assertThat(suspend(seen, seen::hasSamePolicy, false)).isFalse();
        assertStillRunning(seen);
    }

    @Test
    void anIdleSuspendKeepsARenewalThatCameDuringIt() {
        SandboxRow seen = create(SUSPEND_WHEN_IDLE, NOW.plusSeconds(1));
        update(seen, new SandboxUpdate().ttl(HOUR));

        assertThat(suspend(seen, seen::hasSamePolicy, false)).isTrue();
        assertThat(sandboxes.reread(seen).expiresAt()).isEqualTo(NOW.plus(HOUR));
    }

    @Test
    void anExpiryFromAnEarlierEpochDoesNothing() {
        SandboxRow seen = create(SUSPEND_AT_EXPIRY, NOW);
        sandboxes.statuses.commit(StatusChange.rollBack(seen, new Running("other vm", null), "checkpoint"));

        assertThat(suspend(seen, expiry.stillExpired(seen), true)).isFalse();
        assertThat(sandboxes.reread(seen).status()).isEqualTo(new Running("other vm", null));
    }

    @Test
    void aResumeStartsThePolicysTimeToLiveUnlessAnotherWriterCameFirst() {
        SandboxRow resumed = create(TTL_FROM_RESUME, null);
        assertThat(expiryAfterResume(resumed)).isEqualTo(NOW.plusSeconds(600));

        update(resumed, new SandboxUpdate().ttl(HOUR));
        assertThat(expiryAfterResume(resumed)).isEqualTo(NOW.plus(HOUR));

        suspend(resumed, _ -> true, false);
        assertThat(expiryAfterResume(resumed)).isNull();
    }

    private @Nullable Instant expiryAfterResume(SandboxRow row) {
        return expiry.optionsAfterResume(sandboxes.reread(row), Optional.empty())
                .expiresAt();
    }

    private static SandboxRow create(LifecyclePolicy policy, @Nullable Instant expiresAt) {
        return sandboxes.create(policy.toColumn(), expiresAt);
    }

    private static boolean update(SandboxRow row, SandboxUpdate update) {
        return sandboxes
                .updates
                .setOptions(row.tenant(), row.id(), current -> update.applyTo(current, NOW))
                .isPresent();
    }

    private boolean suspend(SandboxRow row, Predicate<SandboxRow> stillWanted, boolean expired) {
        return sandboxes.statuses.commit(StatusChange.of(row, Transition.SUSPEND, new Suspended("snapshot"))
                .onlyIf(stillWanted, current -> expiry.optionsAfterSuspend(current, expired)));
    }

    private boolean deleteAtExpiry(SandboxRow row, boolean suspending) {
        return sandboxes
                .updates
                .deleteIf(row.tenant(), row.id(), current -> expiry.isDueForDeletion(current, suspending), Set.of())
                .isPresent();
    }

    /** Returns the status whose machine or snapshot the delete must release. */
    private static SandboxStatus delete(SandboxRow row) {
        return sandboxes
                .updates
                .deleteIf(row.tenant(), row.id(), _ -> true, Set.of())
                .orElseThrow()
                .row()
                .status();
    }

    private static void assertStillRunning(SandboxRow seen) {
        assertThat(sandboxes.reread(seen).status()).isEqualTo(seen.status());
        assertThat(sandboxes.reread(seen).ownership()).isEqualTo(seen.ownership());
        assertThat(sandboxes.events(seen)).containsExactly("created");
    }
}
