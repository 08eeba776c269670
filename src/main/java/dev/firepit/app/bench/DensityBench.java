package dev.firepit.app.bench;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.vm.machine.Machine;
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

    private final BenchServer server;
    private final BenchReport report;
    private final int count;
    private final int rounds;
    private final Consumer<String> progress;

    DensityBench(BenchServer server, BenchReport report, int count, int rounds, Consumer<String> progress) {
        this.server = server;
        this.report = report;
        this.count = count;
        this.rounds = rounds;
        this.progress = progress;
    }

    void run() {
        measureIdleCpu();
        Samples bare = report.add("bareMemoryMib", "Memory of each of %d bare VMs, MiB".formatted(count));
        try (var source = server.base()) {
            Parallel.forEach(
                    numbers(count),
                    HostInfo.cpus(),
                    _ -> server.services().machines().restore(source.snapshot()));
            readMemory(bare);
        } finally {
            server.services().machines().running().forEach(Machine::destroy);
        }
        List<BenchSandbox> suspended = measureFullHost(bare);
        progress.accept("resuming %d sandboxes".formatted(count));
        List<BenchSandbox> resumed = suspended.subList(0, count);
        Parallel.forEach(resumed, HostInfo.cpus(), sandbox -> sandbox.post("resume"));
        readMemory(report.add("resumedMemoryMib", "Memory of each resumed sandbox, MiB"));
        runFirstCommands(resumed, report.add("resumedFirstCommandMs", "  its first command, ms"));
        Parallel.forEach(suspended, HostInfo.cpus(), BenchSandbox::close);
    }

    private void measureIdleCpu() {
        server.setPoolSize(1);
        readCpu(report.add("pooledCpuPercent", "CPU of a pooled VM, % of a core", BenchTarget.atMost(0)));
        try (var sandbox = server.create()) {
            server.setPoolSize(0);
            readCpu(report.add("idleCpuPercent", "  of an idle sandbox, %"));
            sandbox.post("pause");
            readCpu(report.add("pausedCpuPercent", "  of a paused one, %", BenchTarget.atMost(0)));
        }
    }

    /** Returns the sandboxes that it has left suspended. */
    private List<BenchSandbox> measureFullHost(Samples bare) {
        Samples pooled = report.add("emptyHostPoolCreateMs", "Create on an empty host, pool, ms");
        Samples restored = report.add("emptyHostCreateMs", "  empty pool, ms");
        measureCreates(pooled, restored);
        // Before the suspends, whose leftovers in the server would hide what it grows by.
        List<BenchSandbox> running = fill(bare);
        progress.accept("suspending %d sandboxes".formatted(SUSPENDED_FOR_EACH * count));
        List<BenchSandbox> suspended = Parallel.map(numbers(SUSPENDED_FOR_EACH * count), HostInfo.cpus(), _ -> {
            BenchSandbox sandbox = server.create();
            sandbox.post("suspend");
            return sandbox;
        });
        measureCreates(
                report.add(
                        "fullHostPoolCreateMs",
                        "Create among %d and %d suspended, pool, ms".formatted(count, suspended.size()),
                        BenchTarget.atMost(pooled, "an empty host", 1.2)),
                report.add("fullHostCreateMs", "  empty pool, ms", BenchTarget.atMost(restored, "an empty host", 1.2)));
        Parallel.forEach(running, HostInfo.cpus(), BenchSandbox::close);
        return suspended;
    }

    private List<BenchSandbox> fill(Samples bare) {
        BenchServer.sleep(SETTLING);
        double memoryBefore = serverMemoryMib();
        long threadsBefore = HostInfo.ownThreads();
        List<BenchSandbox> running = Parallel.map(numbers(count), HostInfo.cpus(), _ -> server.create());
        readMemory(report.add(
                "idleMemoryMib", "Memory of each idle sandbox, MiB", BenchTarget.atMost(bare, "bare", 1.05)));
        report.add("serverKibEach", "  the server's for each, KiB", BenchTarget.atMost(256))
                .add((serverMemoryMib() - memoryBefore) * 1024 / count);
        // Its pools of threads grow and shrink by a few, whatever it holds.
        report.add("serverThreadsEach", "  the server's threads for each", BenchTarget.atMost(0.25))
                .add((HostInfo.ownThreads() - threadsBefore) / (double) count);
        runFirstCommands(running, report.add("freshFirstCommandMs", "  its first command, ms"));
        return running;
    }

    private void measureCreates(Samples pooled, Samples restored) {
        for (int round = 0; round < rounds; round++) {
            server.setPoolSize(1);
            try (var _ = pooled.time(server::create)) {
                server.setPoolSize(0);
            }
            restored.time(server::create).close();
        }
    }

    private static void runFirstCommands(List<BenchSandbox> sandboxes, Samples times) {
        sandboxes.forEach(sandbox -> times.timeRun(() -> sandbox.run(BenchServer.TRUE)));
    }

    private void readMemory(Samples each) {
        BenchServer.sleep(SETTLING);
        server.services().machines().running().forEach(machine -> each.add(machine.proportionalMemoryBytes() / MIB));
    }

    private void readCpu(Samples percent) {
        Machine only = server.services().machines().running().getFirst();
        BenchServer.sleep(Duration.ofSeconds(1));
        long before = only.cpuNanos();
        if (before == 0) {
            throw new FirepitException(
                    ErrorCode.HOST_FAULT,
                    "the VM has ended, or this kernel has no schedstat to read its CPU time from");
        }
        BenchServer.sleep(SETTLING);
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
