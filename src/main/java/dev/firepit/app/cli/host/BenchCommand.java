package dev.firepit.app.cli.host;

import dev.firepit.app.bench.Bench;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code firepit bench} command. */
@Command(name = "bench", description = "Measures this host beside the bare VMM, on a scratch data folder.")
public final class BenchCommand implements Callable<Integer> {
    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Option(names = "--rounds", paramLabel = "N", description = "Readings of each measure (default: ${DEFAULT-VALUE}).")
    private int rounds = 30;

    @Option(
            names = "--only",
            paramLabel = "PART",
            split = ",",
            description =
                    "Measure only these: sandboxes, history, streams, mounts, burst, rates, density, egress, credentials, templates, rebuild, clone, diff, program.")
    private List<Bench.Part> only = new ArrayList<>();

    @Option(
            names = "--sandboxes",
            paramLabel = "N",
            description =
                    "How many run at once for the density, beside ten times as many suspended; a burst has half (default: ${DEFAULT-VALUE}).")
    private int sandboxCount = 100;

    @Option(
            names = "--seconds",
            paramLabel = "N",
            description = "How long each reading of a rate takes (default: ${DEFAULT-VALUE}).")
    private int seconds = 10;

    @Override
    public Integer call() {
        if (rounds < 1) {
            throw FirepitException.invalid("--rounds", "must be at least 1");
        }
        if (sandboxCount < 1 || sandboxCount > 10_000) {
            throw FirepitException.invalid("--sandboxes", "must be from 1 to 10000");
        }
        if (seconds < 1 || seconds > 600) {
            throw FirepitException.invalid("--seconds", "must be from 1 to 600");
        }
        Set<Bench.Part> parts = only.isEmpty() ? Set.of(Bench.Part.values()) : Set.copyOf(only);
        return Bench.run(
                Settings.load(),
                new Bench.Plan(parts, rounds, sandboxCount, Duration.ofSeconds(seconds)),
                line -> System.err.println("firepit: " + line),
                report -> System.out.println(json ? report.json() : report.table()));
    }
}
