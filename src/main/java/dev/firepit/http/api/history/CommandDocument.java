package dev.firepit.http.api.history;

import dev.firepit.http.api.sandbox.CauseDocument;
import dev.firepit.sandbox.history.HistoryEntry;
import dev.firepit.sandbox.recording.CommandOutcome;
import dev.firepit.sandbox.recording.RecordedCommand;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A command or a cell that a client ran in a sandbox. */
@Schema(
        name = "RecordedCommand",
        requiredProperties = {
            "id",
            "time",
            "type",
            "cause",
            "via",
            "truncated",
            "user",
            "pty",
            "state",
            "timedOut",
            "oomKilled"
        })
@RegisterForReflection
public record CommandDocument(
        String id,
        @Schema(description = "When it was asked for.") Instant time,
        @Schema(description = "command or cell.") String type,
        CauseDocument cause,

        @Schema(description = "api, terminal, e2b or mcp; expect more.")
        String via,

        @Schema(description = "A command's.") @Nullable List<String> argv,
        @Schema(description = "A cell's.") @Nullable String code,

        @Schema(description = "A cell's, if the client named it.") @Nullable
        String language,

        @Schema(description = "A cell's, if the client named it.") @Nullable
        String context,

        @Schema(description = "The end of argv or code is left out.")
        boolean truncated,

        String user,

        @Schema(description = "Absent for the user's home, and for a cell.") @Nullable
        String cwd,

        @Nullable Integer pid,
        boolean pty,

        @Schema(description = "running, exited, not_started, interrupted or unknown; expect more.")
        String state,

        @Schema(description = "For a cell, 1 if it raised an error, and otherwise 0.") @Nullable
        Integer exitCode,

        boolean timedOut,
        boolean oomKilled,

        @Schema(description = "The code of the error that kept it from starting, or the name of what a cell raised.")
        @Nullable
        String error,

        @Nullable Long durationMillis) {
    static CommandDocument of(HistoryEntry entry, HistoryEntry.Ran ran) {
        RecordedCommand command = ran.command();
        CommandOutcome outcome = ran.outcome();
        return new CommandDocument(
                entry.id(),
                entry.time(),
                entry.type(),
                CauseDocument.of(entry.cause()),
                command.via(),
                command.argv(),
                command.code(),
                command.language(),
                command.context(),
                command.truncated(),
                command.user(),
                command.cwd(),
                command.pid(),
                command.pty(),
                outcome.state(),
                outcome.exitCode(),
                outcome.timedOut(),
                outcome.oomKilled(),
                outcome.error(),
                outcome.durationMillis());
    }
}
