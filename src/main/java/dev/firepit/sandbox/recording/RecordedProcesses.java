package dev.firepit.sandbox.recording;

import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.recording.HistoryLog.Draft;
import dev.firepit.vm.agent.GuestProcesses;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessInfo;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.ProcessSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The calls of {@link GuestProcesses} that start a client's command or can show how one ended. Each does the same as
 * there, and writes what it learns to the sandbox's history.
 */
public record RecordedProcesses(HistoryLog log, SandboxId sandbox, Via via, GuestProcesses processes) {
    public ProcessOutput startAttached(ProcessSpec spec, Optional<byte[]> wholeInput) {
        return follow(spec, () -> processes.startAttached(spec, wholeInput));
    }

    public ProcessOutput startResumable(ProcessSpec spec, Optional<byte[]> wholeInput) {
        return follow(spec, () -> processes.startResumable(spec, wholeInput));
    }

    public ProcessOutput startAcknowledged(ProcessSpec spec) {
        return follow(spec, () -> processes.startAcknowledged(spec));
    }

    public ProcessOutput startSession(ProcessSpec spec) {
        return follow(spec, () -> processes.startSession(spec));
    }

    public ProcessInfo start(ProcessSpec spec, Optional<byte[]> wholeInput) {
        var draft = Draft.begin(sandbox);
        ProcessInfo process = attempt(draft, spec, () -> processes.start(spec, wholeInput));
        log.append(draft, RecordedCommand.COMMAND, describe(spec, process.pid()), nameOf(process), null);
        return process;
    }

    public ProcessInfo get(int pid) {
        ProcessInfo process = processes.get(pid);
        outcomeOf(process).ifPresent(outcome -> log.end(sandbox, nameOf(process), outcome));
        return process;
    }

    public ProcessOutput attach(int pid, long offset) {
        return noteExit(processes.attach(pid, offset));
    }

    public ProcessOutput resume(ProcessInfo process) {
        return noteExit(processes.resume(process));
    }

    /** Does all that recording a waited command does, but runs none, so that the benchmark can time it. */
    public void recordWithoutRunning(ProcessSpec spec, ProcessInfo process, ProcessEvent.Exit exit) {
        begin(Draft.begin(sandbox), System.nanoTime(), spec, process).accept(Optional.of(exit));
    }

    private ProcessOutput follow(ProcessSpec spec, Supplier<ProcessOutput> start) {
        var draft = Draft.begin(sandbox);
        long began = System.nanoTime();
        ProcessOutput output = attempt(draft, spec, start);
        output.whenOver(begin(draft, began, spec, output.process()));
        return output;
    }

    /** Appends the command's line, and returns what to call with its exit, or without one if its reader leaves first. */
    private Consumer<Optional<ProcessEvent.Exit>> begin(
            Draft draft, long began, ProcessSpec spec, ProcessInfo process) {
        String name = nameOf(process);
        log.follow(sandbox, name);
        log.append(draft, RecordedCommand.COMMAND, describe(spec, process.pid()), name, null);
        return exit -> {
            Duration took = Duration.ofNanos(System.nanoTime() - began);
            exit.ifPresent(end -> log.end(sandbox, name, CommandOutcome.exited(end, took)));
            log.unfollow(sandbox, name);
        };
    }

    private <T> T attempt(Draft draft, ProcessSpec spec, Supplier<T> start) {
        try {
            return start.get();
        } catch (RuntimeException e) {
            log.append(draft, RecordedCommand.COMMAND, describe(spec, null), null, CommandOutcome.ofFailedStart(e));
            throw e;
        }
    }

    private ProcessOutput noteExit(ProcessOutput output) {
        ProcessInfo process = output.process();
        output.whenOver(exit -> outcomeOf(process)
                .or(() -> exit.map(
                        end -> CommandOutcome.exited(end, Duration.between(process.startedAt(), Instant.now()))))
                .ifPresent(outcome -> log.end(sandbox, nameOf(process), outcome)));
        return output;
    }

    private RecordedCommand describe(ProcessSpec spec, @Nullable Integer pid) {
        TextBudget argv = log.newBudget();
        spec.argv().forEach(argv::add);
        return new RecordedCommand(
                via.wireName(),
                argv.kept(),
                null,
                null,
                null,
                argv.isTruncated(),
                TextBudget.field(spec.user()),
                spec.cwd().map(TextBudget::field).orElse(null),
                pid,
                spec.pty().isPresent());
    }

    /** A pid is used again after a rollback or a boot, so the name has the start time too. */
    static String nameOf(ProcessInfo process) {
        return process.pid() + "@" + process.startedAt().toEpochMilli();
    }

    /** The pid in a command's name. That of a cell or a file change has none. */
    static Optional<Integer> pidOf(String name) {
        int at = name.indexOf('@');
        return at < 0 ? Optional.empty() : Optional.of(Integer.parseInt(name.substring(0, at)));
    }

    static Optional<CommandOutcome> outcomeOf(ProcessInfo process) {
        Optional<Duration> took = process.endedAt().map(end -> Duration.between(process.startedAt(), end));
        return process.exit().map(exit -> CommandOutcome.exited(exit, took.orElse(null)));
    }
}
