package dev.firepit.app.cli.exec;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.PROCESS_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.SERVER_UNREACHABLE;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.ExitStatus;
import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.SignalWaiter;
import dev.firepit.app.client.ExecEvent;
import dev.firepit.app.client.ExecEventReader;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostSignal;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.base.host.Terminal;
import dev.firepit.http.api.process.ProcessDocument;
import dev.firepit.http.api.process.ProcessResource.SignalRequest;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Runs one command in a sandbox as if it ran here: its streams, signals, window size and status are this process's. */
final class ForegroundProcess {
    private static final int GRACE_SECONDS = 5;
    private static final int INPUT_CHUNK_BYTES = 1 << 20;
    private static final int MAX_QUICK_BREAKS = 5;
    private static final Duration QUICK_BREAK = Duration.ofSeconds(2);

    private final ServerConnection server;
    private final SignalWaiter signals;
    private final String sandbox;
    private final Invocation invocation;
    private final ResumeWaiter resumeWaiter;

    /** The process's route, once it has started. */
    private final CompletableFuture<String> process = new CompletableFuture<>();

    /** The command's exit, or empty if this process has stopped waiting for it. */
    private final CompletableFuture<Optional<ExecEvent.Exit>> end = new CompletableFuture<>();

    private volatile boolean lostOutput;
    private long offset;

    ForegroundProcess(ServerConnection server, SignalWaiter signals, String sandbox, Invocation invocation) {
        this.server = server;
        this.signals = signals;
        this.sandbox = sandbox;
        this.invocation = invocation;
        this.resumeWaiter = new ResumeWaiter(server, sandbox, this::setRaw);
    }

    /** Returns the exit status. However this ends, the command isn't left running in a sandbox that can be reached. */
    int run() {
        Optional<ExecEvent.Exit> exit = Optional.empty();
        try {
            setRaw(true);
            inBackground(this::copyOutput);
            forwardSignals();
            exit = BackgroundTask.result(end);
        } finally {
            setRaw(false);
            if (exit.isEmpty()) {
                kill();
            }
        }
        int status = exit.map(ExitStatus::of).orElse(ExitStatus.KILLED);
        return status == 0 && lostOutput ? ExitStatus.FIREPIT_FAILED : status;
    }

    /**
     * Forwards the first signal to the command. A second signal kills the command, and so does the end of a grace
     * period after any signal but Ctrl-C.
     */
    private void forwardSignals() {
        signals.await(end).ifPresent(signal -> {
            var _ = BackgroundTask.run(() -> forward(signal));
            if (signal != HostSignal.SIGINT) {
                var _ = end.completeOnTimeout(Optional.empty(), GRACE_SECONDS, SECONDS);
            }
            signals.await(end).ifPresent(second -> end.complete(Optional.empty()));
        });
    }

    private void forward(HostSignal signal) {
        if (!resumeWaiter.isWaiting()) {
            try {
                var body = new SignalRequest(signal.name());
                server.runAtMostOnce(api -> api.post(processRoute("/signal"), body));
                return;
            } catch (FirepitException e) {
                if (e.code() != WRONG_STATE) {
                    throw e;
                }
            }
        }
        end.completeExceptionally(new FirepitException(
                WRONG_STATE,
                "stopped waiting; sandbox %s isn't running, so the command got no signal".formatted(sandbox)));
    }

    /** Every call after the first has {@code wake=false}, since whoever pauses or suspends a busy sandbox means to. */
    private String processRoute(String suffix) {
        return process.join() + suffix + (suffix.contains("?") ? "&" : "?") + "wake=false";
    }

    private void kill() {
        if (process.isCompletedExceptionally() || resumeWaiter.isWaiting() || resumeWaiter.hasRebooted()) {
            return;
        }
        signals.await(
                BackgroundTask.run(() -> server.api().delete(processRoute(""))).orTimeout(GRACE_SECONDS, SECONDS));
    }

    private void copyOutput() {
        ExecEventReader events = start();
        int quickBreaks = 0;
        while (true) {
            long attachedAt = System.nanoTime();
            Optional<FirepitException> broken = copyUntilBreak(events);
            if (broken.isEmpty()) {
                return;
            }
            quickBreaks = System.nanoTime() - attachedAt < QUICK_BREAK.toNanos() ? quickBreaks + 1 : 0;
            if (quickBreaks > MAX_QUICK_BREAKS) {
                throw broken.get();
            }
            int waits = resumeWaiter.waits();
            events = reattach(broken.get());
            if (resumeWaiter.waits() > waits) {
                quickBreaks = 0;
            }
        }
    }

    private ExecEventReader start() {
        try {
            var events = server.api().postForEvents(route("/sandboxes/%s/exec", sandbox), invocation.request());
            if (!(events.next() instanceof ExecEvent.Start(int pid))) {
                throw new FirepitException(SERVER_UNREACHABLE, "the server didn't say that the command started");
            }
            process.complete(route("/sandboxes/%s/processes/%s", sandbox, pid));
            if (invocation.input()) {
                inBackground(this::copyInput);
            }
            if (invocation.tty()) {
                signals.onResize(this::resize);
                // The window may have changed since the request was written.
                var _ = BackgroundTask.run(this::resize);
            }
            return events;
        } catch (RuntimeException e) {
            process.completeExceptionally(e);
            throw e;
        }
    }

    /** Returns what broke the stream, or nothing once the command has ended. */
    private Optional<FirepitException> copyUntilBreak(ExecEventReader events) {
        try (events) {
            while (!end.isDone()) {
                ExecEvent event;
                try {
                    event = events.next();
                } catch (FirepitException e) {
                    return Optional.of(e);
                }
                show(event);
            }
            return Optional.empty();
        }
    }

    private void show(ExecEvent event) {
        switch (event) {
            case ExecEvent.Start _ -> {}
            case ExecEvent.Output(boolean stderr, long from, var data) -> {
                offset = from + data.remaining();
                if (stderr) {
                    Printer.err(data);
                } else {
                    Printer.out(data);
                }
            }
            case ExecEvent.Gap(long from, long to) -> {
                offset = to;
                lostOutput = true;
                Printer.note("%d bytes of output were lost while the stream was broken".formatted(to - from));
            }
            case ExecEvent.Exit exit -> end.complete(Optional.of(exit));
        }
    }

    private ExecEventReader reattach(FirepitException cause) {
        // Ctrl-C must work during the wait.
        setRaw(false);
        if (ServerConnection.isOutage(cause) && !end.isDone()) {
            Printer.note("lost the server; waiting for it to come back");
        }
        var events = resumeWaiter.whenAwake(
                () -> server.withRetries(api -> api.getEvents(processRoute("/output?offset=" + offset))));
        setRaw(true);
        return events;
    }

    private void copyInput() {
        var chunk = new byte[INPUT_CHUNK_BYTES];
        var input = StandardStreams.input();
        try {
            int count;
            do {
                count = input.read(chunk);
            } while (sendInput(chunk, count) && count >= 0);
        } catch (IOException e) {
            // A terminal that hung up fails reads; its SIGHUP is on the way.
            if (!invocation.raw()) {
                throw LocalFileError.couldNot("read the input", e);
            }
        }
    }

    /** Sends the bytes, or for a count of -1 the input's end. Returns whether the command takes more. */
    private boolean sendInput(byte[] chunk, int count) {
        String route = processRoute("/stdin?close=" + (count < 0));
        try {
            resumeWaiter.runWhenAwake(() -> server.runAtMostOnce(
                    api -> api.upload("POST", route, BodyPublishers.ofByteArray(chunk, 0, Math.max(count, 0)))));
            return true;
        } catch (FirepitException e) {
            if (e.code() == PROCESS_NOT_FOUND || e.code() == WRONG_STATE || !isRunning()) {
                return false;
            }
            // A lost keystroke can be typed again, but a gap in piped data would go unnoticed.
            if (invocation.raw()) {
                return true;
            }
            throw new FirepitException(
                    e.code(), "the command was killed, since input may have been lost: " + e.getMessage(), e);
        }
    }

    private boolean isRunning() {
        return resumeWaiter
                .whenAwake(() -> server.withRetries(api -> api.get(processRoute(""), ProcessDocument.class)))
                .document()
                .running();
    }

    /** Reads the size under a lock, so that the last size sent is the last one set. */
    private void resize() {
        synchronized (process) {
            resumeWaiter.runWhenAwake(() -> server.api().post(processRoute("/resize"), Invocation.windowSize()));
        }
    }

    private synchronized void setRaw(boolean raw) {
        if (invocation.raw() && raw && !end.isDone()) {
            Terminal.makeRaw();
        } else {
            Terminal.restore();
        }
    }

    /** Starts work whose failure ends the command. */
    private void inBackground(Runnable work) {
        var _ = BackgroundTask.run(work).whenComplete((result, failure) -> {
            if (failure != null) {
                end.completeExceptionally(failure);
            }
        });
    }
}
