package dev.firepit.app.bench;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.vm.agent.Guest;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.ProcessSpec;
import java.util.Map;
import java.util.Optional;

/** A command through the API, beside the same one straight to the agent. */
final class CommandBench implements Bench.Suite {
    private static final int COMMANDS = 5;

    private final BenchServer server;
    private final Samples direct;
    private final Samples throughApi;

    CommandBench(BenchServer server, BenchReport report) {
        this.server = server;
        direct = report.add("agentCommandMs", "/bin/true straight to the agent, ms");
        throughApi = report.add(
                "commandMs",
                "  through the API, ms",
                BenchTarget.atMost(direct, "straight", 1.2).plus(1));
    }

    @Override
    public void round() {
        try (var sandbox = server.create();
                SandboxAccess access = server.open(sandbox)) {
            ProcessSpec spec = access.processSpec(
                    BenchServer.TRUE,
                    Optional.empty(),
                    Optional.empty(),
                    Map.of(),
                    false,
                    Optional.empty(),
                    Optional.empty());
            // The first command after a restore pays for cold pages.
            sandbox.run(BenchServer.TRUE);
            server.prepareJails();
            for (int i = 0; i < COMMANDS; i++) {
                direct.timeRun(() -> run(access.guest(), spec));
                throughApi.timeRun(() -> sandbox.run(BenchServer.TRUE));
            }
        }
    }

    private static void run(Guest guest, ProcessSpec spec) {
        try (ProcessOutput output = guest.processes().startAttached(spec, Optional.empty())) {
            if (!(output.next() instanceof ProcessEvent.Exit)) {
                throw new FirepitException(ErrorCode.GUEST_FAULT, "the guest's /bin/true printed something");
            }
        }
    }
}
