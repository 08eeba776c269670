package dev.firepit.http.api.history;

import dev.firepit.http.api.network.EgressDocument;
import dev.firepit.http.api.sandbox.CauseDocument;
import dev.firepit.sandbox.history.HistoryEntry;
import dev.firepit.sandbox.recording.FileOutcome;
import dev.firepit.sandbox.recording.RecordedFileChange;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** One line of a sandbox's history. */
@Schema(
        name = "HistoryLine",
        description = "It has one of command, file, network and event, as its type says. A cell is in command.",
        requiredProperties = {"id", "time", "type", "cause"})
@RegisterForReflection
public record HistoryDocument(
        String id,
        Instant time,

        @Schema(description = "command, cell, file, network or event; expect more.")
        String type,

        CauseDocument cause,
        @Nullable CommandDocument command,
        @Nullable FileChangeDocument file,
        @Nullable EgressDocument network,
        @Nullable PastEventDocument event) {
    /** A change of a file that a client asked for. */
    @Schema(
            name = "RecordedFileChange",
            requiredProperties = {"via", "action", "user", "path", "state"})
    @RegisterForReflection
    public record FileChangeDocument(
            @Schema(description = "api, e2b or mcp; expect more.")
            String via,

            @Schema(description = "write, unpack, mkdir, move or remove; expect more.")
            String action,

            String user,

            @Schema(description = "As the client gave it. A relative one starts at the user's home.")
            String path,

            @Schema(description = "Where it was moved.") @Nullable
            String to,

            @Schema(description = "running, ended, or unknown if the server was killed before its end.")
            String state,

            @Schema(description = "Of the written file, in bytes.") @Nullable
            Long size,

            @Schema(description = "How many files and links the archive held.") @Nullable
            Long count,

            @Schema(description = "The first of their names.") @Nullable
            List<String> names,

            @Schema(description = "The code of the error, if it failed.") @Nullable
            String error) {
        static FileChangeDocument of(RecordedFileChange change, FileOutcome outcome) {
            return new FileChangeDocument(
                    change.via(),
                    change.action(),
                    change.user(),
                    change.path(),
                    change.to(),
                    outcome.state(),
                    outcome.size(),
                    outcome.count(),
                    outcome.names(),
                    outcome.error());
        }
    }

    /** The fields of an event that its line doesn't have already. */
    @Schema(name = "RecordedEvent", requiredProperties = "kind")
    @RegisterForReflection
    public record PastEventDocument(
            String kind, @Nullable String detail, @Nullable Map<String, String> details) {}

    static HistoryDocument of(HistoryEntry entry) {
        HistoryEntry.Subject subject = entry.subject();
        return new HistoryDocument(
                entry.id(),
                entry.time(),
                entry.type(),
                CauseDocument.of(entry.cause()),
                subject instanceof HistoryEntry.Ran ran ? CommandDocument.of(entry, ran) : null,
                subject instanceof HistoryEntry.ChangedFile file
                        ? FileChangeDocument.of(file.change(), file.outcome())
                        : null,
                subject instanceof HistoryEntry.Connected flow
                        ? EgressDocument.of(flow.entry(), Optional.empty())
                        : null,
                subject instanceof HistoryEntry.Happened event
                        ? new PastEventDocument(event.kind(), event.detail(), event.details())
                        : null);
    }
}
