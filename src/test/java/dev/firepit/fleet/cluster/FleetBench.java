package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.LabFleet.awaitStored;

import dev.firepit.base.catalog.fleet.RegisteredHosts;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabHost;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.StandInServer;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Prints a fleet's figures beside their targets. {@code scripts/bench-fleet} runs it in the lab. */
final class FleetBench {
    private static final int CHANGED_MIB = 10;
    private static final int MAX_SENT_MIB = 30;
    private static final int PLACEMENTS = 2000;
    private static final int CREATES = 30;
    private static final int WARM_UPS = 10;
    private static final int MIN_CYCLES = 120;
    private static final Duration SUSTAINED = Duration.ofSeconds(30);

    private FleetBench() {}

    public static void main(String[] arguments) throws SQLException {
        boolean everything = !List.of(arguments).contains("--control-plane");
        if (everything) {
            comparePlacements();
        }

        try (var fleet = LabFleet.start(Deadlines.STEP)) {
            LabHost owner = fleet.host(0);
            LabHost front = fleet.host(1);
            LabFleet.setDraining(owner, front, true);
            LabFleet.setDraining(owner, fleet.host(2), true);
            // A stand-in can't boot the template again, if the host that has it stops before it is in the bucket.
            awaitUploads(owner.api());
            fleet.host(2).server().stop();
            if (everything) {
                owner.server().set("FIREPIT_POOL_MAX", "1");
                owner.server().restart();
                compareCreates(owner, front);
                reportSuspends(owner.api());
            }
            front.server().stop();
            StandInServer.run(owner.server(), () -> {
                double rate = cyclesPerSecond(owner.api());
                System.out.printf(
                        "control plane alone, with a STAND-IN VMM: %.0f creates and as many deletes a second (at least %d)%s%n",
                        rate, MIN_CYCLES, rate < MIN_CYCLES ? " missed" : "");
            });
        }
    }

    private static void reportSuspends(LabClient api) {
        for (int memoryMib : List.of(512, 2048)) {
            double sent = mibSentBySuspend(api, memoryMib);
            System.out.printf(
                    "suspend of a %d MiB guest after %d MiB of change: %.1f MiB sent (at most %d)%s%n",
                    memoryMib, CHANGED_MIB, sent, MAX_SENT_MIB, sent > MAX_SENT_MIB ? " missed" : "");
        }
    }

    private static void awaitUploads(LabClient api) {
        eventually()
                .atMost(Deadlines.BOOT)
                .until(() -> api.items("/hosts").stream()
                        .allMatch(host -> host.path("unstoredSnapshots").asInt() == 0));
    }

    private static void comparePlacements() throws SQLException {
        try (var few = new RegisteredHosts(100);
                var many = new RegisteredHosts(1000)) {
            var amongFew = new ArrayList<Double>();
            var amongMany = new ArrayList<Double>();
            for (int round = 0; round < 2 * PLACEMENTS; round++) {
                for (RegisteredHosts hosts : List.of(few, many)) {
                    long began = System.nanoTime();
                    hosts.place(round);
                    if (round >= PLACEMENTS) {
                        (hosts == few ? amongFew : amongMany).add((System.nanoTime() - began) / 1e6);
                    }
                }
            }
            compare("placement among 100 hosts", amongFew, "among 1,000", amongMany);
        }
    }

    /** The change is random, so that it doesn't compress, and is both in the guest's page cache and on its disk. */
    private static double mibSentBySuspend(LabClient api, int memoryMib) {
        try (LabSandbox sandbox = api.create(Map.of("memoryMib", memoryMib))) {
            awaitUploads(api);
            double before = api.metrics().get("firepit_bucket_sent_bytes_total");
            sandbox.run("dd", "if=/dev/urandom", "of=/home/user/change", "bs=1M", "count=" + CHANGED_MIB);
            sandbox.suspend();
            awaitStored(api, sandbox.path(""));
            return (api.metrics().get("firepit_bucket_sent_bytes_total") - before) / (1 << 20);
        }
    }

    /** All clients use one tenant, whose writes are serialized. Any refusal ends the benchmark. */
    private static double cyclesPerSecond(LabClient api) {
        var cycles = new AtomicInteger();
        long began = System.nanoTime();
        Runnable client = () -> {
            while (System.nanoTime() - began < SUSTAINED.toNanos()) {
                api.create().delete();
                cycles.incrementAndGet();
            }
        };
        CompletableFuture.allOf(Stream.generate(() -> CompletableFuture.runAsync(client, Thread::startVirtualThread))
                        .limit(StandInServer.STARTS_AT_ONCE)
                        .toArray(CompletableFuture<?>[]::new))
                .join();
        return cycles.get() * 1e9 / (System.nanoTime() - began);
    }

    private static void compareCreates(LabHost owner, LabHost front) {
        var local = new ArrayList<Double>();
        var passedOn = new ArrayList<Double>();
        for (int round = -WARM_UPS; round < CREATES; round++) {
            for (LabHost through : List.of(owner, front)) {
                double millis = timePooledCreate(owner, through);
                if (round >= 0) {
                    (through == owner ? local : passedOn).add(millis);
                }
            }
        }
        compare("pooled create on its host", local, "through another", passedOn);
    }

    private static double timePooledCreate(LabHost owner, LabHost through) {
        eventually()
                .atMost(Deadlines.BOOT)
                .until(() -> owner.api().metrics().getOrDefault("firepit_pool_warm", 0.0) > 0);
        // Lets the host tell the catalog of its warm VM, and finish what follows a restore.
        LockSupport.parkNanos(Duration.ofMillis(1200).toNanos());
        long began = System.nanoTime();
        try (var _ = through.api().create()) {
            return (System.nanoTime() - began) / 1e6;
        }
    }

    private static void compare(String first, List<Double> firstTimes, String second, List<Double> secondTimes) {
        double firstMillis = median(firstTimes);
        double secondMillis = median(secondTimes);
        double ratio = secondMillis / firstMillis;
        System.out.printf(
                "%s: %.2f ms; %s: %.2f ms; ratio %.2f (at most 2)%s%n",
                first, firstMillis, second, secondMillis, ratio, ratio > 2 ? " missed" : "");
    }

    private static double median(List<Double> samples) {
        return samples.stream().sorted().toList().get(samples.size() / 2);
    }
}
