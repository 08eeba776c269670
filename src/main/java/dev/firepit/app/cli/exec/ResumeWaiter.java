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

    /** Makes a call that has {@code wake=false}, again after each sleep that it is refused for. */
    <T> T whenAwake(Supplier<T> call) {
        boolean doubted = false;
        while (true) {
            try {
                return call.get();
            } catch (FirepitException e) {
                if (e.code() != WRONG_STATE) {
                    throw e;
                }
                boolean slept = awaitWaking();
                // It may have woken just after the refusal, so only a second one has another cause.
                if (doubted && !slept) {
                    throw e;
                }
                doubted = !slept;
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

    /** Whether it woke by a boot, after which a pid from before may be another process's. */
    boolean hasRebooted() {
        return rebooted;
    }

    int waits() {
        return waits.get();
    }

    /** Returns whether it was asleep. Synchronized, so that one thread asks and speaks for all. */
    private synchronized boolean awaitWaking() {
        SandboxDocument seen = look();
        boolean slept = isAsleep(seen);
        if (slept) {
            waits.incrementAndGet();
            waiting = true;
            onAwake.accept(false);
            Printer.note("sandbox %s is %s; waiting for `%s`"
                    .formatted(sandbox, seen.state(), Hint.command("resume " + sandbox)));
            while (isAsleep(seen)) {
                BackgroundTask.pause(POLL);
                seen = lookAgain(seen);
            }
            rebooted = seen.notice() != null;
            waiting = false;
            onAwake.accept(true);
        }
        if (seen.state().equals("lost")) {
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

    /** A sleeper needs no server, and after {@code down} it has none for as long as it sleeps. */
    private SandboxDocument lookAgain(SandboxDocument last) {
        try {
            return look();
        } catch (FirepitException e) {
            if (!ServerConnection.isOutage(e)) {
                throw e;
            }
            return last;
        }
    }

    private SandboxDocument look() {
        return server.patiently(api -> api.get(route("/sandboxes/%s", sandbox), SandboxDocument.class))
                .document();
    }

    private static boolean isAsleep(SandboxDocument sandbox) {
        return Set.of("paused", "suspended").contains(sandbox.state());
    }
}
