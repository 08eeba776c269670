package dev.firepit.base.error;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Collects the steps that take back a half-done operation, and runs them in reverse unless dismissed. */
public final class Undo implements AutoCloseable {
    private final Deque<Runnable> steps = new ArrayDeque<>();

    public <T> T add(T acquired, Consumer<? super T> release) {
        steps.push(() -> release.accept(acquired));
        return acquired;
    }

    public void add(Runnable step) {
        steps.push(step);
    }

    /** Adds a step that runs after all the others, for something that was acquired before them. */
    public void addLast(Runnable step) {
        steps.addLast(step);
    }

    /** Moves the steps to a new stack, to pass ownership of what was acquired to another object. */
    public Undo handOver() {
        var kept = new Undo();
        kept.steps.addAll(steps);
        dismiss();
        return kept;
    }

    public void dismiss() {
        steps.clear();
    }

    /** Runs every step even if some fail, then throws the first failure with the others attached. */
    @Override
    public void close() {
        @Nullable Throwable first = null;
        while (!steps.isEmpty()) {
            try {
                steps.pop().run();
            } catch (RuntimeException | Error e) {
                if (first == null) {
                    first = e;
                } else if (!first.equals(e)) {
                    first.addSuppressed(e);
                }
            }
        }
        if (first instanceof RuntimeException exception) {
            throw exception;
        }
        if (first instanceof Error error) {
            throw error;
        }
    }
}
