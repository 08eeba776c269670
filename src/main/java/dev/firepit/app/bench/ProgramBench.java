package dev.firepit.app.bench;

import dev.firepit.base.host.BackgroundServer;
import dev.firepit.base.host.Subprocess;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What the program itself costs. The benchmark's clients share the server's process, so their memory counts too. */
final class ProgramBench implements Bench.Suite {
    private final Samples nothing;
    private final Samples version;

    ProgramBench(BenchReport report) {
        nothing = report.add("trueMs", "/bin/true, ms");
        version = report.add("versionMs", "firepit --version, ms", BenchTarget.atMost(nothing, "/bin/true", 50));
    }

    @Override
    public void round() {
        var command = new ArrayList<>(BackgroundServer.thisProgram());
        command.add("--version");
        time(nothing, List.of("/bin/true"));
        time(version, command);
    }

    /** The shell reads the clock: this runtime takes longer to start a process than {@code /bin/true} does to run. */
    static void time(Samples samples, List<String> command) {
        String script = "start=$EPOCHREALTIME; \"$@\" >/dev/null && echo $((${EPOCHREALTIME/./} - ${start/./}))";
        String micros = Subprocess.runSlow(Stream.concat(Stream.of("bash", "-c", script, "bash"), command.stream())
                .toArray());
        samples.add(Long.parseLong(micros) / 1000.0);
    }
}
