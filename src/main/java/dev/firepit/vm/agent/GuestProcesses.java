package dev.firepit.vm.agent;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;

/** The commands of one guest. A command is the tree of processes that descend from its leader, named by its pid. */
public final class GuestProcesses {
    static final int MAX_SIGNAL = 64;

    private static final Duration MAX_TIMEOUT = Duration.ofDays(36_500);

    /** How long a command waits for a reader that was cut off. The command line waits two minutes for its server. */
    private static final Duration REATTACH_WAIT = Duration.ofMinutes(3);

    /** A paused guest doesn't answer, and must not hold up the server's shutdown. */
    private static final Duration REWIND_TIMEOUT = Duration.ofSeconds(3);

    /** The protocol sends these by ordinal, so their order must not change. */
    private enum Reader {
        NONE,
        ATTACHED,
        OWNER
    }

    private final AgentConnectionPool connections;
    private volatile Instant lastReset = Instant.MIN;

    GuestProcesses(AgentConnectionPool connections) {
        this.connections = connections;
    }

    /**
     * Starts the command with a reader attached from its first byte, so that none is dropped.
     *
     * @param wholeInput the agent holds all of it before the command starts, and ends the input after it
     */
    public ProcessOutput startAttached(ProcessSpec spec, Optional<byte[]> wholeInput) {
        return new ProcessOutput(begin(startRequest(spec, Reader.ATTACHED, true), wholeInput), 0);
    }

    /**
     * Like {@link #startAttached}, for a client that can attach again. If the reader is cut off, the command drops no
     * output until another has come or three minutes have passed, unless {@link ProcessOutput#detach} is called.
     */
    public ProcessOutput startResumable(ProcessSpec spec, Optional<byte[]> wholeInput) {
        return resumable(startRequest(spec, Reader.ATTACHED, true), 0, false, request -> begin(request, wholeInput));
    }

    /**
     * Like {@link #startResumable}, for a client that does not track offsets. Its reader calls
     * {@link ProcessOutput#acknowledge}, and it reconnects through {@link #resume}.
     */
    public ProcessOutput startAcknowledged(ProcessSpec spec) {
        return resumable(startRequest(spec, Reader.ATTACHED, true), 0, true, this::begin);
    }

    /**
     * Like {@link #startAttached}, but losing the reader in any way closes the command's terminal, as when a window is
     * closed: its session gets SIGHUP, and daemons live on.
     */
    public ProcessOutput startSession(ProcessSpec spec) {
        return new ProcessOutput(connections.begin(startRequest(spec, Reader.OWNER, true), Deadline.standard()), 0);
    }

    /** Starts one of Firepit's own commands. No listing shows it, and whatever it leaves running ends with it. */
    public ProcessOutput startUnlisted(ProcessSpec spec) {
        return new ProcessOutput(connections.begin(startRequest(spec, Reader.ATTACHED, false), Deadline.standard()), 0);
    }

    /** Starts the command in the background; the agent keeps its result, with the last 2 MiB of output. */
    public ProcessInfo start(ProcessSpec spec, Optional<byte[]> wholeInput) {
        return readOne(begin(startRequest(spec, Reader.NONE, true), wholeInput));
    }

    /** Running commands and the finished ones that are kept, oldest first. */
    public List<ProcessInfo> list() {
        return readAll(connections.begin(new RequestFrame(AgentOperation.PROCESSES).number(0), Deadline.standard()));
    }

    public List<ProcessInfo> listRunning() {
        RequestFrame request =
                new RequestFrame(AgentOperation.PROCESSES).number(0).flag(true);
        // An older agent ignores the flag.
        return readAll(connections.begin(request, Deadline.standard())).stream()
                .filter(ProcessInfo::running)
                .toList();
    }

    public ProcessInfo get(int pid) {
        return readOne(connections.begin(requestFor(AgentOperation.PROCESSES, pid), Deadline.standard()));
    }

    /**
     * Attaches a reader at an offset. If it is disconnected, the command waits for it as in {@link #startResumable}.
     */
    public ProcessOutput attach(int pid, long offset) {
        if (offset < 0) {
            throw FirepitException.invalid("offset", "is negative; use 0 for the start");
        }
        return resumable(requestFor(AgentOperation.ATTACH, pid).size(offset), offset, false, this::begin);
    }

    /** Attaches a reader at the start of the output. Once it is closed or cut off, the command goes on without it. */
    public ProcessOutput observe(int pid) {
        return new ProcessOutput(begin(requestFor(AgentOperation.ATTACH, pid).size(0)), 0);
    }

    /**
     * Attaches for a client that does not track offsets. It starts at the earliest point where such a client was
     * disconnected. If none was, it starts at the beginning of a finished command's output, or at the current end of a
     * running command's.
     */
    public ProcessOutput resume(ProcessInfo process) {
        long offset = resumeOffset(process);
        return resumable(requestFor(AgentOperation.ATTACH, process.pid()).size(offset), offset, true, this::begin);
    }

    private long resumeOffset(ProcessInfo process) {
        long defaultOffset = process.running() ? process.outputBytes() : 0;
        return process.history()
                .map(history -> history.cutAt().orElse(defaultOffset))
                // An older agent doesn't know which readers a reset disconnected, and repeating output is better than
                // silently skipping some.
                .orElse(process.startedAt().isBefore(lastReset) ? 0 : defaultOffset);
    }

    void recordReset() {
        lastReset = Instant.now();
    }

    private ProcessOutput resumable(
            RequestFrame request, long offset, boolean acknowledges, Function<RequestFrame, AgentCall> begin) {
        long reader = ThreadLocalRandom.current().nextLong() | 1;
        AgentCall call = begin.apply(
                request.size(reader).number((int) REATTACH_WAIT.toMillis()).flag(acknowledges));
        return new ProcessOutput(
                call,
                offset,
                pid -> Thread.startVirtualThread(() -> detach(pid, reader)),
                (pid, to) -> rewind(pid, reader, to));
    }

    /** Uses a separate connection, because closing the reader's connection discards whatever it has not yet sent. */
    private void rewind(int pid, long reader, long offset) {
        connections.request(
                requestFor(AgentOperation.REWIND, pid).size(reader).size(offset), Deadline.in(REWIND_TIMEOUT));
    }

    /** Runs on a separate thread with no deadline, because a paused guest answers only once it is resumed. */
    private void detach(int pid, long reader) {
        try {
            connections.request(requestFor(AgentOperation.DETACH, pid).size(reader), Deadline.NONE);
        } catch (FirepitException e) {
            // The command or the VM is gone; or else the wait runs out by itself.
        }
    }

    /** Signals every process of the tree, even after its leader has exited. It's no error if none is left. */
    public void signal(int pid, int signal) {
        if (signal < 1 || signal > MAX_SIGNAL) {
            throw FirepitException.invalid("signal", "%d is no signal; use 1 to %d".formatted(signal, MAX_SIGNAL));
        }
        connections.request(requestFor(AgentOperation.SIGNAL, pid).number(signal), Deadline.standard());
    }

    /**
     * Passes on the input as it arrives, waiting while the command doesn't read. Closing a terminal's input types its
     * end-of-file character. Fails with {@code WRONG_STATE} if bytes are left when the command has closed its input
     * or exited.
     */
    public void writeStdin(int pid, InputStream input, boolean close) {
        byte[] chunk = new byte[RequestFrame.CHUNK_BYTES];
        boolean sent = false;
        try {
            for (int length = input.read(chunk); length >= 0; length = input.read(chunk)) {
                connections.request(
                        requestFor(AgentOperation.STDIN, pid).flag(false).data(Arrays.copyOf(chunk, length)),
                        Deadline.NONE);
                sent = true;
            }
        } catch (IOException e) {
            throw FileUpload.incompleteUpload(e);
        }
        if (close || !sent) {
            connections.request(requestFor(AgentOperation.STDIN, pid).flag(close), Deadline.NONE);
        }
    }

    public void resize(int pid, WindowSize size) {
        connections.request(
                requestFor(AgentOperation.RESIZE, pid).number(size.cols()).number(size.rows()), Deadline.standard());
    }

    private AgentCall begin(RequestFrame request) {
        return connections.begin(request, Deadline.standard());
    }

    private AgentCall begin(RequestFrame start, Optional<byte[]> wholeInput) {
        if (wholeInput.isEmpty()) {
            return connections.begin(start, Deadline.standard());
        }
        byte[] input = wholeInput.get();
        AgentCall call = connections.begin(inputRequest(input, 0), Deadline.standard());
        call.parse(reply -> reply.expect(ReplyFrame.Kind.DONE));
        for (int from = RequestFrame.CHUNK_BYTES; from < input.length; from += RequestFrame.CHUNK_BYTES) {
            call.send(inputRequest(input, from));
        }
        return call.then(start);
    }

    private static RequestFrame inputRequest(byte[] input, int from) {
        return new RequestFrame(AgentOperation.INPUT)
                .flag(from == 0)
                .data(Arrays.copyOfRange(input, from, Math.min(from + RequestFrame.CHUNK_BYTES, input.length)));
    }

    private static ProcessInfo readOne(AgentCall call) {
        List<ProcessInfo> found = readAll(call);
        if (found.size() != 1) {
            throw ReplyFrame.protocolViolation(found.size() + " processes in place of one");
        }
        return found.getFirst();
    }

    private static List<ProcessInfo> readAll(AgentCall call) {
        try (call) {
            return call.collect(Deadline.standard(), ProcessInfo::from);
        }
    }

    private static RequestFrame requestFor(AgentOperation operation, int pid) {
        if (pid < 1) {
            throw AgentErrors.noProcess(Integer.toString(pid));
        }
        return new RequestFrame(operation).number(pid);
    }

    private static RequestFrame startRequest(ProcessSpec spec, Reader reader, boolean listed) {
        List<String> env = spec.env().entrySet().stream()
                .map(variable -> variable.getKey() + "=" + variable.getValue())
                .sorted()
                .toList();
        long timeoutMillis = spec.timeout()
                .filter(timeout -> timeout.compareTo(MAX_TIMEOUT) < 0)
                .map(timeout -> Math.max(1, timeout.toMillis()))
                .orElse(0L);
        return new RequestFrame(AgentOperation.START)
                .choice(reader)
                .flag(listed)
                .flag(spec.stdin())
                .number(spec.pty().map(WindowSize::cols).orElse(0))
                .number(spec.pty().map(WindowSize::rows).orElse(0))
                .size(timeoutMillis)
                .flag(spec.sparesDaemons())
                .text("note", spec.note())
                .text("user", spec.user())
                .text("cwd", spec.cwd().orElse(""))
                .texts("argv", spec.argv())
                .texts("env", env);
    }
}
