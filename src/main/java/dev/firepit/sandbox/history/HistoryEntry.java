package dev.firepit.sandbox.history;

import dev.firepit.base.telemetry.Cause;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.sandbox.recording.CommandOutcome;
import dev.firepit.sandbox.recording.FileOutcome;
import dev.firepit.sandbox.recording.RecordedCommand;
import dev.firepit.sandbox.recording.RecordedFileChange;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One line of a sandbox's history. Ids sort by time. */
public record HistoryEntry(String id, Instant time, String type, Cause cause, Subject subject) {
    /** What the line is about. */
    public sealed interface Subject {}

    /** A command or a cell. */
    public record Ran(RecordedCommand command, CommandOutcome outcome) implements Subject {}

    public record ChangedFile(RecordedFileChange change, FileOutcome outcome) implements Subject {}

    public record Connected(EgressLog.NumberedEntry entry) implements Subject {}

    /** The copy of an event, as the catalog stores it. */
    @RegisterForReflection
    public record Happened(
            String kind, @Nullable String detail, @Nullable Map<String, String> details) implements Subject {}
}
