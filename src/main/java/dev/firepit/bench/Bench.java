package dev.firepit.bench;

import dev.firepit.client.ApiClient;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.host.DataFolder;
import dev.firepit.host.HostFiles;
import dev.firepit.host.HostInfo;
import dev.firepit.server.Live;
import dev.firepit.server.Server;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** Runs the measures in turn, round after round, so that a change in the host's load falls on all alike. */
public final class Bench {
    private static final int WARM_UP_ROUNDS = 3;
    private static final long TEMPLATE_ROOM = 20L << 30;

    /** Measures that share a set-up. */
    interface Suite {
        /** Adds one reading to each measure. */
        void round();
    }

    private Bench() {}

    /** What can be measured alone. */
    public enum Part {
        SANDBOXES,
        EGRESS,
        TEMPLATES,
        PROGRAM
    }

    /** Returns the exit status. */
    public static int run(
            Settings settings, Set<Part> parts, int rounds, Consumer<String> progress, Consumer<Report> result) {
        try (var origin = new Origin()) {
            Settings scratch = EgressBench.prepare(settings, origin)
                    .with(
                            Setting.DATA_DIR,
                            DataFolder.of(settings).bench().root().toString())
                    .with(Setting.LISTEN, "127.0.0.1:0")
                    // A scratch server must never join the fleet.
                    .with(Setting.DATABASE_URL, "")
                    .with(Setting.S3_URL, "");
            return Server.runScratch(scratch, live -> {
                var report = new Report(live.platforms().current().vmm(), rounds);
                double atStart = HostInfo.ownMemoryMib("VmRSS");
                if (parts.contains(Part.SANDBOXES)) {
                    measureSandboxes(live, report, rounds, progress);
                }
                if (parts.contains(Part.EGRESS)) {
                    progress.accept("measuring the gateway");
                    measureEgress(live, origin, report, rounds);
                }
                if (parts.contains(Part.TEMPLATES)
                        && DataFolder.of(scratch).root().toFile().getUsableSpace() < TEMPLATE_ROOM) {
                    progress.accept(
                            "leaving out the templates, which need %d GiB of free disk".formatted(TEMPLATE_ROOM >> 30));
                } else if (parts.contains(Part.TEMPLATES)) {
                    progress.accept("building templates, one of 3 GiB");
                    measureTemplates(live, DataFolder.of(scratch), report, rounds);
                }
                if (parts.contains(Part.PROGRAM)) {
                    measureProgram(report, rounds, atStart, parts.size() > 1);
                }
                result.accept(report);
            });
        } catch (IOException | GeneralSecurityException e) {
            throw FirepitException.couldNot("start the benchmark's HTTPS server", new IOException(e.getMessage(), e));
        }
    }

    private static void measureSandboxes(Live live, Report report, int rounds, Consumer<String> progress) {
        try (var api = new ApiClient(live.url(), live.apiKey());
                var clients = new Undo()) {
            var creates = new CreateBench(live, api, report);
            var e2b = clients.add(new E2bBench(live, api, report, creates), E2bBench::close);
            List<Suite> suites = List.of(creates, e2b, new StateBench(live, api, report, creates.bare()));
            progress.accept("measuring %d rounds, after %d to warm up".formatted(rounds, warmUps(rounds)));
            repeat(suites, warmUps(rounds));
            report.clearFrom(0);
            repeat(suites, rounds);
            progress.accept("taking checkpoints in a row");
            new ChainBench(api, report).run(rounds);
        }
    }

    private static void measureEgress(Live live, Origin origin, Report report, int rounds) {
        int first = report.size();
        try (var egress = new EgressBench(live, origin, report)) {
            repeat(List.of(egress), warmUps(rounds));
            report.clearFrom(first);
            repeat(List.of(egress), rounds);
        } catch (IOException e) {
            throw FirepitException.couldNot("wire up the gateway", e);
        }
    }

    private static void measureTemplates(Live live, DataFolder data, Report report, int rounds) {
        try (var api = new ApiClient(live.url(), live.apiKey())) {
            new TemplateBench(live, api, report, HostFiles.makePrivateFolder(data.buildFiles())).run(rounds);
        } catch (IOException e) {
            throw FirepitException.couldNot("make the benchmark's image", e);
        }
    }

    private static void measureProgram(Report report, int rounds, double atStart, boolean afterLoad) {
        ProgramBench.addMemory(report, "residentAtStartMib", "Server's memory at start, MiB", atStart, 100);
        if (afterLoad) {
            double now = HostInfo.ownMemoryMib("VmRSS");
            ProgramBench.addMemory(report, "residentAfterLoadMib", "Server's memory after the above, MiB", now, 200);
        }
        repeat(List.of(new ProgramBench(report)), rounds);
    }

    private static int warmUps(int rounds) {
        return Math.min(WARM_UP_ROUNDS, rounds - 1);
    }

    private static void repeat(List<Suite> suites, int rounds) {
        for (int i = 0; i < rounds; i++) {
            suites.forEach(Suite::round);
        }
    }
}
