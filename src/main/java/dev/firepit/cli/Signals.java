package dev.firepit.cli;

import dev.firepit.host.Signal;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** Lets the main thread wait for work or a signal, whichever comes first. No signal is lost between two waits. */
final class Signals {
    /** An empty element only wakes the waiter. */
    private final BlockingQueue<Optional<Signal>> arrivals = new LinkedBlockingQueue<>();

    private volatile Runnable onResize = () -> {};

    private Signals() {}

    static Signals trap() {
        var signals = new Signals();
        Signal.trap(Set.of(Signal.SIGHUP, Signal.SIGINT, Signal.SIGTERM, Signal.SIGWINCH), signals::arrive);
        return signals;
    }

    /** Runs this, in the background, whenever the terminal's size changes. */
    void onResize(Runnable action) {
        onResize = action;
    }

    /** The next signal that asks this process to stop; empty once the work has ended, well or not. */
    Optional<Signal> await(CompletableFuture<?> work) {
        var _ = work.whenComplete((result, failure) -> arrivals.add(Optional.empty()));
        try {
            while (!work.isDone()) {
                Optional<Signal> arrival = arrivals.take();
                if (arrival.isPresent()) {
                    return arrival;
                }
            }
            return Optional.empty();
        } catch (InterruptedException e) {
            return Optional.of(Signal.SIGINT);
        }
    }

    private void arrive(Signal signal) {
        if (signal == Signal.SIGWINCH) {
            var _ = Background.run(onResize);
        } else {
            arrivals.add(Optional.of(signal));
        }
    }
}
