package dev.firepit.bench;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.host.HostInfo;
import dev.firepit.host.Parallel;
import dev.firepit.machine.Machine;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** What idle sandboxes cost, and whether a full host creates as quickly as an empty one. */
final class DensityBench {
    private static final int SUSPENDED_FOR_EACH = 10;
    private static final double MIB = 1 << 20;
    /** Lets a guest finish what a restore set off. */
    private static final Duration SETTLING = Duration.ofSeconds(5);

    private final Rig rig;
    private final Report report;
    private final int count;
    private final int rounds;
    private final Consumer<String> progress;

    DensityBench(Rig rig, Report report, int count, int rounds, Consumer<String> progress) {
        this.rig = rig;
        this.report = report;
        this.count = count;
        this.rounds = rounds;
        this.progress = progress;
    }

    void run() {
        measureSleepers();
        Samples bare = report.add("bareMemoryMib", "Memory of each of %d bare VMs, MiB".formatted(count));
        try (var source = rig.base()) {
            Parallel.forEach(
                    numbers(count), HostInfo.cpus(), _ -> rig.live().machines().restore(source.snapshot()));
            readMemory(bare);
        } finally {
            rig.live().machines().running().forEach(Machine::destroy);
        }
        List<Workbench> suspended = measureFullHost(bare);
        progress.accept("resuming %d sandboxes".formatted(count));
        List<Workbench> resumed = suspended.subList(0, count);
        Parallel.forEach(resumed, HostInfo.cpus(), sandbox -> sandbox.post("resume"));
        readMemory(report.add("resumedMemoryMib", "Memory of each resumed sandbox, MiB"));
        runFirstCommands(resumed, report.add("resumedFirstCommandMs", "  its first command, ms"));
        Parallel.forEach(suspended, HostInfo.cpus(), Workbench::close);
    }

    private void measureSleepers() {
        rig.keepWarm(1);
        readCpu(report.add("pooledCpuPercent", "CPU of a pooled VM, % of a core", Target.atMost(0)));
        try (var sandbox = rig.create()) {
            rig.keepWarm(0);
            readCpu(report.add("idleCpuPercent", "  of an idle sandbox, %"));
            sandbox.post("pause");
            readCpu(report.add("pausedCpuPercent", "  of a paused one, %", Target.atMost(0)));
        }
    }

    /** Returns the sandboxes that it has left suspended. */
    private List<Workbench> measureFullHost(Samples bare) {
        Samples pooled = report.add("emptyHostPoolCreateMs", "Create on an empty host, pool, ms");
        Samples restored = report.add("emptyHostCreateMs", "  empty pool, ms");
        measureCreates(pooled, restored);
        // Before the suspends, whose leftovers in the server would hide what it grows by.
        List<Workbench> running = fill(bare);
        progress.accept("suspending %d sandboxes".formatted(SUSPENDED_FOR_EACH * count));
        List<Workbench> suspended = Parallel.map(numbers(SUSPENDED_FOR_EACH * count), HostInfo.cpus(), _ -> {
            Workbench sandbox = rig.create();
            sandbox.post("suspend");
            return sandbox;
        });
        measureCreates(
                report.add(
                        "fullHostPoolCreateMs",
                        "Create among %d and %d suspended, pool, ms".formatted(count, suspended.size()),
                        Target.atMost(pooled, "an empty host", 1.2)),
                report.add("fullHostCreateMs", "  empty pool, ms", Target.atMost(restored, "an empty host", 1.2)));
        Parallel.forEach(running, HostInfo.cpus(), Workbench::close);
        return suspended;
    }

    private List<Workbench> fill(Samples bare) {
        Rig.rest(SETTLING);
        double memoryBefore = serverMemoryMib();
        long threadsBefore = HostInfo.ownThreads();
        List<Workbench> running = Parallel.map(numbers(count), HostInfo.cpus(), _ -> rig.create());
        readMemory(report.add("idleMemoryMib", "Memory of each idle sandbox, MiB", Target.atMost(bare, "bare", 1.05)));
        report.add("serverKibEach", "  the server's for each, KiB", Target.atMost(256))
                .add((serverMemoryMib() - memoryBefore) * 1024 / count);
        // Its pools of threads grow and shrink by a few, whatever it holds.
        report.add("serverThreadsEach", "  the server's threads for each", Target.atMost(0.25))
                .add((HostInfo.ownThreads() - threadsBefore) / (double) count);
        runFirstCommands(running, report.add("freshFirstCommandMs", "  its first command, ms"));
        return running;
    }

    private void measureCreates(Samples pooled, Samples restored) {
        for (int round = 0; round < rounds; round++) {
            rig.keepWarm(1);
            try (var _ = pooled.time(rig::create)) {
                rig.keepWarm(0);
            }
            restored.time(rig::create).close();
        }
    }

    private static void runFirstCommands(List<Workbench> sandboxes, Samples times) {
        sandboxes.forEach(sandbox -> times.clock(() -> sandbox.run(Rig.TRUE)));
    }

    private void readMemory(Samples each) {
        Rig.rest(SETTLING);
        rig.live().machines().running().forEach(machine -> each.add(machine.fairShareOfMemoryBytes() / MIB));
    }

    private void readCpu(Samples percent) {
        Machine only = rig.live().machines().running().getFirst();
        Rig.rest(Duration.ofSeconds(1));
        long before = only.cpuNanos();
        if (before == 0) {
            throw new FirepitException(
                    ErrorCode.HOST_FAULT,
                    "the VM has ended, or this kernel has no schedstat to read its CPU time from");
        }
        Rig.rest(SETTLING);
        percent.add(100.0 * (only.cpuNanos() - before) / SETTLING.toNanos());
    }

    private static double serverMemoryMib() {
        System.gc();
        return HostInfo.ownMemoryMib("RssAnon");
    }

    private static List<Integer> numbers(int count) {
        return IntStream.range(0, count).boxed().toList();
    }
}
