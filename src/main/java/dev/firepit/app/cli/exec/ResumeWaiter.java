package dev.firepit.app.cli.exec;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.PROCESS_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Waits while somebody else has a sandbox paused or suspended. It only reads the state, which wakes nothing. */
final class ResumeWaiter {
    private static final Duration POLL = Duration.ofMillis(500);

    private final ServerConnection server;
    private final String sandbox;
    private final Consumer<Boolean> onAwake;
    private volatile boolean waiting;
    private volatile boolean rebooted;
    private final AtomicInteger waits = new AtomicInteger();

    /** @param onAwake is told false as a wait begins, and true as it ends */
    ResumeWaiter(ServerConnection server, String sandbox, Consumer<Boolean> onAwake) {
        this.server = server;
        this.sandbox = sandbox;
        this.onAwake = onAwake;
    }

    /**
     * Makes a call that has {@code wake=false}. Whenever it is refused because the sandbox is paused or suspended, this
     * waits for the resume and repeats it.
     */
    <T> T whenAwake(Supplier<T> call) {
        boolean refusedWhileAwake = false;
        while (true) {
            try {
                return call.get();
            } catch (FirepitException e) {
                if (e.code() != WRONG_STATE) {
                    throw e;
                }
                boolean slept = awaitResume();
                // The sandbox may have resumed just after the refusal, so only a second such refusal must have another
                // cause.
                if (refusedWhileAwake && !slept) {
                    throw e;
                }
                refusedWhileAwake = !slept;
            }
        }
    }

    /** Like {@link #whenAwake}, for a call that returns nothing. */
    void runWhenAwake(Runnable call) {
        var _ = whenAwake(() -> {
            call.run();
            return true;
        });
    }

    boolean isWaiting() {
        return waiting;
    }

    /** Whether the sandbox resumed by booting, after which an earlier pid may belong to another process. */
    boolean hasRebooted() {
        return rebooted;
    }

    int waits() {
        return waits.get();
    }

    /** Returns whether it had to wait. It is synchronized so that only one thread polls and prints the notice. */
    private synchronized boolean awaitResume() {
        SandboxDocument current = readSandbox();
        boolean slept = isAsleep(current);
        if (slept) {
            waits.incrementAndGet();
            waiting = true;
            onAwake.accept(false);
            Printer.note("sandbox %s is %s; waiting for `%s`"
                    .formatted(sandbox, current.state(), Hint.command("resume " + sandbox)));
            while (isAsleep(current)) {
                BackgroundTask.pause(POLL);
                current = rereadSandbox(current);
            }
            rebooted = current.notice() != null;
            waiting = false;
            onAwake.accept(true);
        }
        if (current.state().equals("lost")) {
            // What a resume brings back is an earlier state, in which this pid may be another process's.
            rebooted = true;
            throw new FirepitException(
                    PROCESS_NOT_FOUND,
                    "sandbox %s was lost with its host; `%s` starts it from its last stored state"
                            .formatted(sandbox, Hint.command("resume " + sandbox)));
        }
        if (rebooted) {
            throw new FirepitException(
                    PROCESS_NOT_FOUND,
                    "sandbox %s was started from its disk, which ended the command; run it again".formatted(sandbox));
        }
        return slept;
    }

    /**
     * Tolerates an outage, because after {@code down} a sandbox stays suspended with no server for any length of time.
     */
    private SandboxDocument rereadSandbox(SandboxDocument last) {
        try {
            return readSandbox();
        } catch (FirepitException e) {
            if (!ServerConnection.isOutage(e)) {
                throw e;
            }
            return last;
        }
    }

    private SandboxDocument readSandbox() {
        return server.withRetries(api -> api.get(route("/sandboxes/%s", sandbox), SandboxDocument.class))
                .document();
    }

    private static boolean isAsleep(SandboxDocument sandbox) {
        return Set.of("paused", "suspended").contains(sandbox.state());
    }
}
