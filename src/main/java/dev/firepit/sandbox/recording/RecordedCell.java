package dev.firepit.sandbox.recording;

import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.recording.HistoryLog.Draft;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The line of one cell in a sandbox's history, from when the cell is sent until it ends. One thread uses it. */
public final class RecordedCell {
    private static final int MAX_NAME_LENGTH = 128;

    private final HistoryLog log;
    private final Draft draft;
    private final long began = System.nanoTime();
    private boolean accepted;
    private @Nullable String raised;

    /** Appends the line. */
    public RecordedCell(
            HistoryLog log,
            SandboxId sandbox,
            Via via,
            String user,
            String code,
            Optional<String> language,
            Optional<String> context) {
        this.log = log;
        draft = Draft.begin(sandbox);
        TextBudget text = log.newBudget();
        text.add(code);
        var body = new RecordedCommand(
                via.wireName(),
                null,
                String.join("", text.kept()),
                language.map(RecordedCell::name).orElse(null),
                context.map(RecordedCell::name).orElse(null),
                text.isTruncated(),
                user,
                null,
                null,
                false);
        log.follow(sandbox, draft.id());
        log.append(draft, RecordedCommand.CELL, body, draft.id(), null);
    }

    public void noteAccepted() {
        accepted = true;
    }

    /** Takes only the error's name, since its message may hold any of the cell's data. */
    public void noteRaised(String errorName) {
        raised = name(errorName);
    }

    public void noteEnded() {
        end(CommandOutcome.cellEnded(raised, Duration.ofNanos(System.nanoTime() - began)));
    }

    public void noteFailed(RuntimeException failure) {
        end(
                accepted
                        ? CommandOutcome.interrupted(Duration.ofNanos(System.nanoTime() - began))
                        : CommandOutcome.ofFailedStart(failure));
    }

    private void end(CommandOutcome outcome) {
        log.end(draft.sandbox(), draft.id(), outcome);
        log.unfollow(draft.sandbox(), draft.id());
    }

    private static String name(String text) {
        return TextBudget.start(text, MAX_NAME_LENGTH);
    }
}
