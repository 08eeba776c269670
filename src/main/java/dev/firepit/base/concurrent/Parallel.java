package dev.firepit.base.concurrent;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Runs blocking steps in parallel. Every step has ended by the time that a call returns or throws the first failure.
 */
public final class Parallel {
    private Parallel() {}

    public static <T, R> List<R> map(List<T> items, int concurrency, Function<T, R> step) {
        List<CompletableFuture<R>> results;
        try (var threads = Executors.newFixedThreadPool(
                Math.max(1, concurrency), Thread.ofVirtual().factory())) {
            results = items.stream()
                    .map(item -> CompletableFuture.supplyAsync(() -> step.apply(item), threads))
                    .toList();
        }
        try {
            return results.stream().map(CompletableFuture::join).toList();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    public static <T> void forEach(List<T> items, int concurrency, Consumer<T> step) {
        map(items, concurrency, item -> {
            step.accept(item);
            return item;
        });
    }

    /** A step that may fail with an I/O error. */
    public interface Step {
        void run() throws IOException;
    }

    /** Runs all of the steps at once. */
    public static void all(List<Step> steps) throws IOException {
        try {
            forEach(steps, steps.size(), step -> {
                try {
                    step.run();
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            });
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }
}
