package dev.firepit.sandbox.recording;

import static dev.firepit.base.error.ErrorCode.PROCESS_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.RESULT_DROPPED;

import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.vm.agent.GuestProcesses;
import dev.firepit.vm.agent.ProcessInfo;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/**
 * Asks a guest how the commands that nobody followed have ended. Polling would keep an idle sandbox busy, so this is
 * done only when a history is read, and before a guest becomes unreachable.
 */
@Singleton
public final class OutcomeCollector {
    /** A stuck guest must not hold up its own deletion. */
    private static final Duration MAX_WAIT = Duration.ofSeconds(2);

    private final HistoryLog log;

    OutcomeCollector(HistoryLog log) {
        this.log = log;
    }

    /** Never fails. The commands that it learns nothing about stay as they are. */
    public void collect(SandboxId id, Machine machine) {
        if (machine.isPaused()) {
            return;
        }
        try {
            Set<String> names = log.unfollowed(id);
            if (!names.isEmpty()) {
                Thread asking = Thread.startVirtualThread(
                        () -> askAll(id, machine.guest().processes(), names));
                if (!asking.join(MAX_WAIT)) {
                    asking.interrupt();
                }
            }
        } catch (FirepitException e) {
            // The catalog is unavailable, which the operation that follows reports.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void askAll(SandboxId id, GuestProcesses processes, Set<String> names) {
        try {
            for (String name : names) {
                ask(processes, name).ifPresent(outcome -> log.end(id, name, outcome));
            }
        } catch (FirepitException e) {
            // The guest doesn't answer now.
        }
    }

    /** Empty if the command is still running. */
    private static Optional<CommandOutcome> ask(GuestProcesses processes, String name) {
        try {
            Optional<ProcessInfo> same = RecordedProcesses.pidOf(name)
                    .map(processes::get)
                    .filter(process -> RecordedProcesses.nameOf(process).equals(name));
            return same.isPresent() ? RecordedProcesses.outcomeOf(same.get()) : Optional.of(CommandOutcome.UNKNOWN);
        } catch (FirepitException e) {
            if (e.code() != PROCESS_NOT_FOUND && e.code() != RESULT_DROPPED) {
                throw e;
            }
            return Optional.of(CommandOutcome.UNKNOWN);
        }
    }
}
