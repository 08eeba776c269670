package dev.firepit.sandbox.history;

import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.sandbox.HistoryTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.egress.policy.EgressLog.NumberedEntry;
import dev.firepit.egress.policy.EgressLogEntry;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.sandbox.recording.CommandOutcome;
import dev.firepit.sandbox.recording.FileOutcome;
import dev.firepit.sandbox.recording.HistoryLog;
import dev.firepit.sandbox.recording.RecordedCommand;
import dev.firepit.sandbox.recording.RecordedFileChange;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Lists what was done to a sandbox and what it did, even after its deletion. */
@Singleton
public final class HistoryService {
    private static final String NETWORK = "network";

    public static final List<String> COMMANDS = List.of(RecordedCommand.COMMAND, RecordedCommand.CELL);
    private static final List<String> TYPES = List.of(
            RecordedCommand.COMMAND, RecordedCommand.CELL, RecordedFileChange.FILE, NETWORK, HistoryTable.EVENT);

    private final HistoryTable table;
    private final HistoryLog log;
    private final EgressLog egress;
    private final SandboxTable sandboxes;
    private final LiveSandboxes live;

    HistoryService(HistoryTable table, HistoryLog log, EgressLog egress, SandboxTable sandboxes, LiveSandboxes live) {
        this.table = table;
        this.log = log;
        this.egress = egress;
        this.sandboxes = sandboxes;
        this.live = live;
    }

    /** A page of the lines of these types, or of all types if the list is empty. It doesn't wake the sandbox. */
    public Page<HistoryEntry> list(
            SandboxId id, List<String> types, Optional<String> cursor, int limit, boolean newestFirst) {
        if (!TYPES.containsAll(types)) {
            throw FirepitException.invalid("type", "must be one of " + String.join(", ", TYPES));
        }
        List<String> wanted = types.isEmpty() ? TYPES : List.copyOf(Set.copyOf(types));
        live.collectOutcomes(id);
        Catalog.skipIfLocked(log::flush);
        boolean mayRun = find(id).map(row -> keepsProcesses(row.status())).orElse(false);
        Comparator<String> order = newestFirst ? Comparator.reverseOrder() : Comparator.naturalOrder();
        return Page.fetch(
                cursor,
                limit,
                (after, count) -> Stream.concat(
                                table.list(id.value(), wanted, after, count, newestFirst).stream()
                                        .map(row -> entryOf(row, mayRun)),
                                wanted.contains(NETWORK) ? decisions(id) : Stream.empty())
                        .filter(entry -> after.isEmpty() || order.compare(entry.id(), after) > 0)
                        .sorted(Comparator.comparing(HistoryEntry::id, order))
                        .limit(count)
                        .toList(),
                HistoryEntry::id);
    }

    /** Deletes a deleted sandbox's history and egress log ahead of their time. */
    public void erase(SandboxId id) {
        log.flush();
        if (find(id).isPresent()) {
            throw new FirepitException(
                    WRONG_STATE,
                    "can't erase the history of sandbox %s while it exists; `%s` deletes it"
                            .formatted(id, Hint.command("rm " + id)));
        }
        egress.erase(id.tenant(), id.value());
        table.erase(id.value());
    }

    /** Empty if the sandbox was deleted. It fails unless the tenant has that sandbox, or what it left. */
    private Optional<SandboxRow> find(SandboxId id) {
        Optional<SandboxRow> row = sandboxes.find(id.tenant(), id.value());
        if (row.isEmpty() && !table.exists(id.tenant(), id.value()) && !egress.exists(id.tenant(), id.value())) {
            throw new FirepitException(
                    SANDBOX_NOT_FOUND,
                    "there is no sandbox '%s', and no history of one; that may have expired or been erased"
                            .formatted(id));
        }
        return row;
    }

    private static boolean keepsProcesses(SandboxStatus status) {
        return status.isInMemory() || status.snapshot() != null;
    }

    private static HistoryEntry entryOf(HistoryTable.Row row, boolean mayRun) {
        HistoryEntry.Subject subject = switch (row.type()) {
            case HistoryTable.EVENT -> StoredJson.ofColumn(row.body(), HistoryEntry.Happened.class);
            case RecordedFileChange.FILE ->
                new HistoryEntry.ChangedFile(
                        StoredJson.ofColumn(row.body(), RecordedFileChange.class), fileOutcomeOf(row, mayRun));
            default ->
                new HistoryEntry.Ran(StoredJson.ofColumn(row.body(), RecordedCommand.class), outcomeOf(row, mayRun));
        };
        return new HistoryEntry(row.id(), row.time(), row.type(), row.cause(), subject);
    }

    private static CommandOutcome outcomeOf(HistoryTable.Row row, boolean mayRun) {
        if (row.outcome() != null) {
            return StoredJson.ofColumn(row.outcome(), CommandOutcome.class);
        }
        return mayRun ? CommandOutcome.RUNNING : CommandOutcome.UNKNOWN;
    }

    private static FileOutcome fileOutcomeOf(HistoryTable.Row row, boolean mayRun) {
        if (row.outcome() != null) {
            return StoredJson.ofColumn(row.outcome(), FileOutcome.class);
        }
        return mayRun ? FileOutcome.RUNNING : FileOutcome.UNKNOWN;
    }

    /** The egress log is in the order in which flows ended, and lists a long flow twice. This has each flow once. */
    private Stream<HistoryEntry> decisions(SandboxId id) {
        List<NumberedEntry> lines = egress.read(id.tenant(), id.value(), 0, Integer.MAX_VALUE, _ -> true);
        Set<List<?>> ended = lines.stream()
                .filter(numbered -> !numbered.line().open())
                .map(numbered -> flowOf(numbered.line()))
                .collect(Collectors.toSet());
        return lines.stream()
                .filter(numbered -> !numbered.line().open() || !ended.contains(flowOf(numbered.line())))
                .map(numbered -> {
                    var time = Instant.ofEpochMilli(numbered.line().time());
                    return new HistoryEntry(
                            Ids.ofRequestAt(time, numbered.number()),
                            time,
                            NETWORK,
                            Cause.of(Cause.Type.GUEST),
                            new HistoryEntry.Connected(numbered));
                });
    }

    private static List<?> flowOf(EgressLogEntry line) {
        return Arrays.asList(line.time(), line.protocol(), line.host(), line.port(), line.method(), line.path());
    }
}
