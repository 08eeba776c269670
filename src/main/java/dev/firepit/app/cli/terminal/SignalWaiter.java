package dev.firepit.app.cli.terminal;

import dev.firepit.base.host.HostSignal;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** Lets the main thread wait for work or a signal, whichever comes first. No signal is lost between two waits. */
public final class SignalWaiter {
    /** An empty element only wakes the waiter. */
    private final BlockingQueue<Optional<HostSignal>> arrivals = new LinkedBlockingQueue<>();

    private volatile Runnable onResize = () -> {};

    private SignalWaiter() {}

    public static SignalWaiter trap() {
        var signals = new SignalWaiter();
        HostSignal.trap(
                Set.of(HostSignal.SIGHUP, HostSignal.SIGINT, HostSignal.SIGTERM, HostSignal.SIGWINCH), signals::arrive);
        return signals;
    }

    /** Runs this, in the background, whenever the terminal's size changes. */
    public void onResize(Runnable action) {
        onResize = action;
    }

    /** The next signal that asks this process to stop; empty once the work has ended, well or not. */
    public Optional<HostSignal> await(CompletableFuture<?> work) {
        var _ = work.whenComplete((result, failure) -> arrivals.add(Optional.empty()));
        try {
            while (!work.isDone()) {
                Optional<HostSignal> arrival = arrivals.take();
                if (arrival.isPresent()) {
                    return arrival;
                }
            }
            return Optional.empty();
        } catch (InterruptedException e) {
            return Optional.of(HostSignal.SIGINT);
        }
    }

    private void arrive(HostSignal signal) {
        if (signal == HostSignal.SIGWINCH) {
            var _ = BackgroundTask.run(onResize);
        } else {
            arrivals.add(Optional.of(signal));
        }
    }
}
