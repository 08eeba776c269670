package dev.firepit.app.bench;

import dev.firepit.base.concurrent.Parallel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/**
 * Measures how many bare VMs the host restores a second, how near creates come to that without a pool, and whether the
 * pool keeps up at a steady rate just below it. Each VM is ended as soon as it has started.
 */
final class RateBench {
    private static final double SHARE_OF_BARE_RATE = 0.8;

    /** The pool starts full, so creates count only after this many times its size have gone through it. */
    private static final int LEAD_IN_POOL_SIZES = 2;

    private final BenchServer server;
    private final int clients;
    private final int poolSize;
    private final Samples bare;
    private final Samples unpooled;
    private final Samples hits;

    RateBench(BenchServer server, BenchReport report) {
        this.server = server;
        clients = server.services().queue().maxConcurrent();
        poolSize = server.services().pools().defaultMax();
        bare = report.add("bareRestoresPerSecond", "Bare restores a second");
        unpooled = report.add(
                "unpooledCreatesPerSecond", "Creates a second, no pool", BenchTarget.atLeast(bare, "bare", 0.9));
        hits = report.add(
                "steadyPoolHitPercent",
                "Hits in a pool of %d at 0.8 of bare, %%".formatted(poolSize),
                BenchTarget.atLeast(95));
    }

    /** The most VMs that exist at once. */
    static int maxVms(BenchServer server) {
        return server.services().pools().defaultMax() + maxOpen(server);
    }

    private static int maxOpen(BenchServer server) {
        return 2 * server.services().queue().maxConcurrent();
    }

    /** Adds one reading to each measure, each of which runs for this long. */
    void round(Duration time) {
        server.setPoolSize(0);
        double bareRate;
        try (var source = server.base()) {
            bareRate = perSecond(
                    time,
                    () -> server.services()
                            .machines()
                            .restore(source.snapshot())
                            .destroy());
        }
        bare.add(bareRate);
        server.prepareJails();
        unpooled.add(perSecond(time, this::createAndDelete));
        server.setPoolSize(poolSize);
        hits.add(hitPercent(time, SHARE_OF_BARE_RATE * bareRate));
        server.setPoolSize(0);
    }

    private void createAndDelete() {
        server.create().close();
    }

    /** Has each client repeat the step without a pause, and adds up their rates. */
    private double perSecond(Duration time, Runnable step) {
        long began = System.nanoTime();
        return Parallel.map(Collections.nCopies(clients, step), clients, own -> {
                    int count = 0;
                    do {
                        own.run();
                        count++;
                    } while (System.nanoTime() - began < time.toNanos());
                    return count * 1e9 / (System.nanoTime() - began);
                })
                .stream()
                .mapToDouble(Double::doubleValue)
                .sum();
    }

    /**
     * Sends creates at even intervals, whether or not the earlier ones have ended. If too many are open, one is left
     * out and counts as a miss, so that a server can't raise its share of hits by being slow.
     */
    private double hitPercent(Duration time, double perSecond) {
        int leadIn = LEAD_IN_POOL_SIZES * poolSize;
        int counted = (int) Math.ceil(perSecond * time.toMillis() / 1000);
        var open = new Semaphore(maxOpen(server));
        var creates = new ArrayList<CompletableFuture<Void>>();
        long hitsBefore = 0;
        long began = System.nanoTime();
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < leadIn + counted; i++) {
                BenchServer.sleep(Duration.ofNanos(began + (long) (i * 1e9 / perSecond) - System.nanoTime()));
                if (i == leadIn) {
                    hitsBefore = server.services().pools().hits();
                }
                if (open.tryAcquire()) {
                    creates.add(CompletableFuture.runAsync(this::createAndDelete, threads)
                            .whenComplete((_, _) -> open.release()));
                }
            }
        }
        try {
            creates.forEach(CompletableFuture::join);
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
        // The last creates of the lead-in may have been counted, if they were slow to wake their VMs.
        return 100.0 * Math.min(counted, server.services().pools().hits() - hitsBefore) / counted;
    }
}
