package dev.firepit.app.bench;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.scratch.OriginServer;
import dev.firepit.app.scratch.ScratchSettings;
import dev.firepit.app.server.HostSetup;
import dev.firepit.app.server.Server;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.HostMemory;
import dev.firepit.base.host.Subprocess;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.StoreMargins;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Runs the benchmark. It interleaves the measures round by round, so that a change in the host's load affects all
 * alike.
 */
public final class Bench {
    private static final int WARM_UP_ROUNDS = 3;
    private static final int MAX_BURSTS = 5;
    private static final int MAX_RATE_ROUNDS = 3;
    private static final Duration RATE_WARM_UP = Duration.ofSeconds(1);
    private static final long TEMPLATE_DISK_BYTES = 20L << 30;
    /** What one running sandbox of the density measure may need, together with its ten suspended ones. */
    private static final long MEMORY_MIB_PER_SANDBOX = 96;

    private static final long DISK_MIB_PER_SANDBOX = 256;

    /** Measures that share a set-up. */
    interface Suite {
        /** Adds one reading to each measure. */
        void round();
    }

    /** What can be measured alone, in the order of the report. */
    public enum Part {
        SANDBOXES,
        HISTORY,
        STREAMS,
        MOUNTS,
        BURST,
        RATES,
        DENSITY,
        EGRESS,
        CREDENTIALS,
        TEMPLATES,
        REBUILD,
        CLONE,
        DIFF,
        PROGRAM
    }

    /**
     * What to measure.
     *
     * @param sandboxCount how many sandboxes run at once for the density; a burst has half as many
     * @param rateTime how long each reading of a rate takes
     */
    public record Plan(Set<Part> parts, int rounds, int sandboxCount, Duration rateTime) {}

    private final BenchServer server;
    private final Settings settings;
    private final DataFolder data;
    private final OriginServer origin;
    private final Plan plan;
    private final Consumer<String> progress;
    private final BenchReport report;
    private final double memoryAtStart = HostInfo.ownMemoryMib("VmRSS");

    private Bench(BenchServer server, Settings settings, OriginServer origin, Plan plan, Consumer<String> progress) {
        this.server = server;
        this.settings = settings;
        data = DataFolder.of(settings);
        this.origin = origin;
        this.plan = plan;
        this.progress = progress;
        report = new BenchReport(server.services().platforms().current().vmm(), plan.rounds);
    }

    /** Returns the exit status. */
    public static int run(Settings settings, Plan plan, Consumer<String> progress, Consumer<BenchReport> result) {
        HostSetup.requireRoot();
        DataFolder folder = DataFolder.of(settings).bench();
        try (var origin = OriginServer.startFor(folder)) {
            Settings scratch = ScratchSettings.of(settings, folder, origin.port())
                    .with("limits.egress-mib-per-second", "1000000")
                    .with("limits.network-mib-per-second", "100000");
            return Server.runScratch(scratch, services -> {
                try (var api = new ApiClient(services.url(), services.apiKey())) {
                    var bench = new Bench(new BenchServer(services, api), scratch, origin, plan, progress);
                    EnumSet.copyOf(plan.parts).forEach(bench::measure);
                    result.accept(bench.report);
                }
            });
        }
    }

    private void measure(Part part) {
        String name = part.name().toLowerCase(Locale.ROOT);
        Optional<String> shortage = shortageFor(part);
        progress.accept(shortage.map(need -> "leaving out %s, for want of %s".formatted(name, need))
                .orElse("measuring " + name));
        if (shortage.isPresent()) {
            return;
        }
        try {
            switch (part) {
                case SANDBOXES -> measureSandboxes();
                case HISTORY -> measureHistory();
                case STREAMS -> measureStreams();
                case MOUNTS -> measureMounts();
                case BURST -> measureBursts();
                case RATES -> measureRates();
                case DENSITY -> new DensityBench(server, report, plan.sandboxCount, plan.rounds, progress).run();
                case EGRESS -> measureEgress();
                case CREDENTIALS -> measureCredentials();
                case TEMPLATES ->
                    new TemplateBench(
                                    server.services(),
                                    server.api(),
                                    report,
                                    HostFiles.makePrivateFolder(data.buildFiles()))
                            .run(plan.rounds);
                case REBUILD -> new RebuildBench(server.api(), report).run(plan.rounds);
                case CLONE -> measureClones();
                case DIFF -> new DiffBench(server.api(), report).run(plan.rounds);
                case PROGRAM -> measureProgram();
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("measure " + name, e);
        }
    }

    /** Says what the host lacks for this part, if anything. A live server on the same host must not be left short. */
    private Optional<String> shortageFor(Part part) {
        long diskMib = switch (part) {
            case TEMPLATES -> TEMPLATE_DISK_BYTES >> 20;
            case CLONE -> CloneBench.LARGE_MIB;
            case DENSITY -> plan.sandboxCount * DISK_MIB_PER_SANDBOX;
            default -> 0;
        };
        int vms = switch (part) {
            case DENSITY -> plan.sandboxCount + 2;
            case BURST -> Math.ceilDiv(plan.sandboxCount, 2);
            case RATES -> RateBench.maxVms(server);
            default -> 0;
        };
        String remedy = switch (part) {
            case DENSITY, BURST -> "; lower --sandboxes";
            case RATES -> "; lower pool.max or admission.starts-at-once";
            default -> "";
        };
        if (data.root().toFile().getUsableSpace() >> 20
                        < diskMib + 2 * (StoreMargins.of(settings).floor() >> 20)
                && diskMib > 0) {
            return Optional.of("%d GiB of free disk%s".formatted(Math.ceilDiv(diskMib, 1024), remedy));
        }
        boolean fits = vms == 0
                || (HostInfo.availableMemoryMib()
                                >= vms * MEMORY_MIB_PER_SANDBOX
                                        + 2 * HostMemory.reserveMib(settings, HostInfo.totalMemoryMib())
                        && server.services().budget().totalMib() >= (long) vms * VmSize.DEFAULT.memoryMib());
        return fits ? Optional.empty() : Optional.of("memory for %d sandboxes%s".formatted(vms, remedy));
    }

    private void measureSandboxes() {
        int first = report.size();
        var creates = new CreateBench(server, report);
        var pool = new PoolBench(server, report, creates.bare(), container());
        var commands = new CommandBench(server, report);
        try (var e2b = new E2bBench(server, report, pool.pooled())) {
            warmUpAndRepeat(
                    List.of(
                            creates,
                            pool,
                            commands,
                            e2b,
                            new StateBench(server.services(), server.api(), report, creates.bare())),
                    first);
        }
        progress.accept("taking checkpoints in a row");
        new ChainBench(server.api(), report).run(plan.rounds);
    }

    private Optional<RuncContainer> container() {
        if (Subprocess.find("runc").isEmpty()) {
            progress.accept("leaving out the comparison with a container, since runc isn't installed");
            return Optional.empty();
        }
        try {
            return Optional.of(RuncContainer.prepare(data.buildFiles().resolve("container")));
        } catch (FirepitException e) {
            progress.accept("leaving out the comparison with a container: " + e.getMessage());
            return Optional.empty();
        }
    }

    private void measureHistory() {
        int first = report.size();
        warmUpAndRepeat(List.of(new HistoryBench(server, report)), first);
    }

    private void measureBursts() {
        int first = report.size();
        var bursts = new BurstBench(server, report, Math.ceilDiv(plan.sandboxCount, 2));
        bursts.round();
        report.clearFrom(first);
        repeat(List.of(bursts), Math.min(plan.rounds, MAX_BURSTS));
    }

    private void measureRates() {
        int first = report.size();
        var rates = new RateBench(server, report);
        rates.round(RATE_WARM_UP);
        report.clearFrom(first);
        repeat(List.of(() -> rates.round(plan.rateTime)), Math.min(plan.rounds, MAX_RATE_ROUNDS));
    }

    private void measureStreams() throws IOException {
        int first = report.size();
        try (var streams = new StreamBench(server, report)) {
            warmUpAndRepeat(List.of(streams), first);
        }
    }

    private void measureMounts() throws IOException {
        int first = report.size();
        try (var mounts = new MountBench(server, report)) {
            warmUpAndRepeat(List.of(mounts), first);
            mounts.measureUnpacking(plan.rounds);
        }
    }

    private void measureEgress() throws IOException {
        int first = report.size();
        try (var egress = new EgressBench(server.services(), origin, report)) {
            warmUpAndRepeat(List.of(egress), first);
        }
    }

    private void measureClones() {
        int first = report.size();
        try (var clones = new CloneBench(server.api(), report)) {
            warmUpAndRepeat(List.of(clones), first);
        }
    }

    private void measureCredentials() throws IOException {
        int first = report.size();
        try (var credentials = new CredentialBench(server, origin, report)) {
            warmUpAndRepeat(List.of(credentials), first);
        }
    }

    private void measureProgram() {
        report.add("residentAtStartMib", "Server's memory at start, MiB", BenchTarget.atMost(100))
                .add(memoryAtStart);
        if (plan.parts.size() > 1) {
            report.add("residentAfterLoadMib", "Server's memory after the above, MiB", BenchTarget.atMost(200))
                    .add(HostInfo.ownMemoryMib("VmRSS"));
        }
        repeat(List.of(new ProgramBench(report)), plan.rounds);
    }

    private void warmUpAndRepeat(List<Suite> suites, int firstRow) {
        repeat(suites, Math.min(WARM_UP_ROUNDS, plan.rounds - 1));
        report.clearFrom(firstRow);
        repeat(suites, plan.rounds);
    }

    private static void repeat(List<Suite> suites, int rounds) {
        for (int i = 0; i < rounds; i++) {
            suites.forEach(Suite::round);
        }
    }
}
