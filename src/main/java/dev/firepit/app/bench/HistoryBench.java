package dev.firepit.app.bench;

import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.recording.RecordedProcesses;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessInfo;
import dev.firepit.vm.agent.ProcessSpec;
import java.util.Map;
import java.util.Optional;

/**
 * What recording a command costs, beside a command through the API. The cost is too small to find by subtracting two
 * timings of commands, so the recording is timed by itself.
 */
final class HistoryBench implements Bench.Suite {
    private static final int COMMANDS = 5;

    /** About as many commands as one client runs between two writes of the history. */
    private static final int BATCH = 100;

    private static final double MAX_SHARE = 0.05;

    private final BenchServer server;
    private final Samples command;
    private final Samples recording;
    private final Samples writing;

    HistoryBench(BenchServer server, BenchReport report) {
        this.server = server;
        command = report.add("recordedCommandUs", "/bin/true through the API, microseconds");
        recording = report.add(
                "recordingUs", "  of which recording it", BenchTarget.atMost(command, "a command", MAX_SHARE));
        writing = report.add("historyWriteUs", "  and its share of the write, in the background");
    }

    @Override
    public void round() {
        try (var sandbox = server.create();
                SandboxAccess access = server.open(sandbox)) {
            // The first command after a restore pays for cold pages.
            sandbox.run(BenchServer.TRUE);
            server.prepareJails();
            for (int i = 0; i < COMMANDS; i++) {
                command.add(microsOf(() -> sandbox.run(BenchServer.TRUE)));
            }
            ProcessSpec spec = access.processSpec(
                    BenchServer.TRUE,
                    Optional.empty(),
                    Optional.empty(),
                    Map.of(),
                    false,
                    Optional.empty(),
                    Optional.empty());
            ProcessInfo process = access.guest().processes().start(spec, Optional.empty());
            var exit = new ProcessEvent.Exit(0, 0, false, false);
            RecordedProcesses processes = access.processes(Via.API);
            processes.log().flush();
            for (int i = 0; i < BATCH; i++) {
                recording.add(microsOf(() -> processes.recordWithoutRunning(spec, process, exit)));
            }
            writing.add(microsOf(processes.log()::flush) / BATCH);
        }
    }

    private static double microsOf(Runnable step) {
        long began = System.nanoTime();
        step.run();
        return (System.nanoTime() - began) / 1e3;
    }
}
