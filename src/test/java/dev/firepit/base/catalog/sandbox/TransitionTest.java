package dev.firepit.base.catalog.sandbox;

import static dev.firepit.base.catalog.sandbox.SandboxCatalogFixture.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Damaged;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Failed;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Lost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Parked;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Paused;
import dev.firepit.base.catalog.sandbox.SandboxStatus.PausedByHost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Stopped;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import dev.firepit.base.error.ErrorCode;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Tries every transition from every status, on a real catalog. */
class TransitionTest {
    /** Each status, with the columns that every release stores for it. */
    enum Stored {
        RUNNING(new Running("vm", null), "state = 'running', machine = 'vm'"),
        RUNNING_WITH_NOTICE(new Running("vm", "booted"), "state = 'running', machine = 'vm', notice = 'booted'"),
        PAUSED(new Paused("vm"), "state = 'paused', machine = 'vm'"),
        PAUSED_BY_HOST(new PausedByHost("vm", "disk full"), "state = 'paused', machine = 'vm', notice = 'disk full'"),
        SUSPENDED(new Suspended("s"), "state = 'suspended', snapshot = 's'"),
        PARKED(new Parked("s", false), "state = 'suspended', snapshot = 's', resume_as = 'running'"),
        PARKED_WHILE_PAUSED(new Parked("s", true), "state = 'suspended', snapshot = 's', resume_as = 'paused'"),
        STOPPED(new Stopped("vm"), "state = 'stopped', machine = 'vm'"),
        FAILED(new Failed("vm", "panic"), "state = 'failed', machine = 'vm', failure = 'panic'"),
        LOST(new Lost(new Running("vm", null)), "state = 'lost', lost_as = 'running', machine = 'vm'"),
        LOST_WHILE_PARKED(
                new Lost(new Parked("s", false)),
                "state = 'lost', lost_as = 'suspended', snapshot = 's', resume_as = 'running'"),
        UNKNOWN_STATE(new Damaged("vm", null), "state = 'runn', machine = 'vm'"),
        NO_MACHINE(new Damaged(null, null), "state = 'running'");

        // The statuses are immutable records.
        @SuppressWarnings("ImmutableEnumChecker")
        final SandboxStatus status;

        final String columns;

        Stored(SandboxStatus status, String columns) {
            this.status = status;
            this.columns = columns;
        }
    }

    private static final String IN_MEMORY = "RUNNING RUNNING_WITH_NOTICE PAUSED PAUSED_BY_HOST";
    private static final String WITHOUT_VM =
            "SUSPENDED PARKED PARKED_WHILE_PAUSED STOPPED FAILED LOST LOST_WHILE_PARKED";

    /** The statuses that a transition may start from, and those that it may lead to. */
    private record Expected(List<Stored> from, List<Stored> to) {
        Expected(String from, String to) {
            this(parse(from), parse(to));
        }

        private static List<Stored> parse(String names) {
            return Stream.of(names.split(" ", -1)).map(Stored::valueOf).toList();
        }

        static Expected of(Transition transition) {
            String running = "RUNNING RUNNING_WITH_NOTICE";
            return switch (transition) {
                case PAUSE -> new Expected(running, "PAUSED");
                case PAUSE_BY_HOST -> new Expected(running, "PAUSED_BY_HOST");
                case UNPAUSE -> new Expected("PAUSED PAUSED_BY_HOST", running);
                case SUSPEND -> new Expected(IN_MEMORY, "SUSPENDED");
                case PARK -> new Expected(IN_MEMORY, "PARKED PARKED_WHILE_PAUSED");
                case KEEP_SUSPENDED -> new Expected("PARKED PARKED_WHILE_PAUSED", "SUSPENDED");
                case SNAPSHOT_DISK -> new Expected("STOPPED FAILED", "SUSPENDED");
                case START -> new Expected(WITHOUT_VM, running);
                case ROLL_BACK -> new Expected(List.of(Stored.values()), parse(running));
                case RESIZE -> new Expected(IN_MEMORY + " SUSPENDED STOPPED FAILED", running);
                case STOP -> new Expected(IN_MEMORY, "STOPPED");
                case FAIL -> new Expected(IN_MEMORY + " STOPPED FAILED UNKNOWN_STATE", "FAILED");
            };
        }
    }

    private static SandboxCatalogFixture sandboxes;

    @BeforeAll
    static void openCatalog(@TempDir Path folder) {
        sandboxes = new SandboxCatalogFixture(folder);
    }

    @ParameterizedTest
    @EnumSource
    void storedColumnsAreReadAsTheirStatus(Stored stored) {
        assertThat(create(stored).status()).isEqualTo(stored.status);
    }

    @ParameterizedTest
    @EnumSource
    void aTransitionIsCommittedOnlyFromItsOwnStatuses(Transition transition) {
        var expected = Expected.of(transition);
        for (Stored from : Stored.values()) {
            if (expected.from.contains(from)) {
                assertCommitted(transition, from, expected.to.getFirst());
            } else {
                assertRejected(transition, from, expected.to.getFirst());
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void aTransitionLeadsOnlyToItsOwnStatuses(Transition transition) {
        var expected = Expected.of(transition);
        for (Stored to : Stored.values()) {
            if (expected.to.contains(to)) {
                assertCommitted(transition, expected.from.getFirst(), to);
            } else {
                assertRejected(transition, expected.from.getFirst(), to);
            }
        }
    }

    @Test
    void aChangeFromAnEarlierEpochIsRefusedEvenIfTheStatusIsTheSameAgain() {
        SandboxRow stale = create(Stored.RUNNING);
        sandboxes.statuses.commit(StatusChange.of(stale, Transition.PAUSE, Stored.PAUSED.status));
        sandboxes.statuses.commit(StatusChange.of(sandboxes.reread(stale), Transition.UNPAUSE, Stored.RUNNING.status));
        SandboxRow current = sandboxes.reread(stale);
        var suspend = StatusChange.of(stale, Transition.SUSPEND, Stored.SUSPENDED.status);
        var withExpiry = suspend.onlyIf(_ -> true, row -> Options.of(row).withExpiry(Instant.EPOCH));

        assertRefused(ErrorCode.SANDBOX_MOVED, () -> sandboxes.statuses.commit(suspend));
        assertRefused(ErrorCode.SANDBOX_MOVED, () -> sandboxes.statuses.commit(withExpiry));

        assertThat(sandboxes.reread(stale)).isEqualTo(current);
        assertThat(sandboxes.events(stale)).containsExactly("created", "paused", "running");
    }

    @Test
    void aRollbackIsRecordedAsSuch() {
        SandboxRow row = create(Stored.SUSPENDED);
        sandboxes.statuses.commit(StatusChange.rollBack(row, new Running("vm", null), "a deleted checkpoint"));

        assertThat(sandboxes.events(row)).containsExactly("created", "rolled_back");
        assertThat(sandboxes.reread(row).ancestry().checkpoint()).isNull();
    }

    private static void assertCommitted(Transition transition, Stored from, Stored to) {
        SandboxRow row = create(from);
        assertThat(sandboxes.statuses.commit(StatusChange.of(row, transition, to.status)))
                .isTrue();

        assertThat(columnsOf(row)).as("%s from %s", transition, from).isEqualTo(columnsOf(create(to)));
        assertThat(sandboxes.reread(row).ownership().epoch())
                .isEqualTo(row.ownership().epoch() + 1);
        assertThat(sandboxes.events(row))
                .containsExactly("created", columnsOf(row).getFirst());
    }

    private static void assertRejected(Transition transition, Stored from, Stored to) {
        SandboxRow row = create(from);
        assertThatThrownBy(
                        () -> sandboxes.statuses.commit(StatusChange.of(row, transition, to.status)),
                        "%s from %s to %s",
                        transition,
                        from,
                        to)
                .isInstanceOfAny(IllegalStateException.class, IllegalArgumentException.class);

        assertThat(sandboxes.reread(row)).isEqualTo(row);
        assertThat(sandboxes.events(row)).containsExactly("created");
    }

    private static SandboxRow create(Stored stored) {
        SandboxRow row = sandboxes.create(null, null);
        sandboxes.catalog.write(List.of(
                Statement.of("UPDATE sandboxes SET machine = NULL WHERE id = ?", row.id()),
                Statement.of("UPDATE sandboxes SET " + stored.columns + " WHERE id = ?", row.id())));
        return sandboxes.reread(row);
    }

    private static List<String> columnsOf(SandboxRow row) {
        return sandboxes
                .catalog
                .query(Statement.of("SELECT * FROM sandboxes WHERE id = ?", row.id()), found -> {
                    var values = new ArrayList<String>();
                    for (String column :
                            List.of("state", "machine", "snapshot", "failure", "notice", "resume_as", "lost_as")) {
                        values.add(String.valueOf(found.getString(column)));
                    }
                    return values;
                })
                .getFirst();
    }
}
