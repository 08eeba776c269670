package dev.firepit.bench;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.Guest;
import dev.firepit.guest.ProcessEvent;
import dev.firepit.guest.ProcessOutput;
import dev.firepit.guest.ProcessSpec;
import dev.firepit.sandbox.Access;
import java.util.Map;
import java.util.Optional;

/** A command through the API, beside the same one straight to the agent. */
final class CommandBench implements Bench.Suite {
    private static final int COMMANDS = 5;

    private final Rig rig;
    private final Samples direct;
    private final Samples throughApi;

    CommandBench(Rig rig, Report report) {
        this.rig = rig;
        direct = report.add("agentCommandMs", "/bin/true straight to the agent, ms");
        throughApi = report.add(
                "commandMs",
                "  through the API, ms",
                Target.atMost(direct, "straight", 1.2).plus(1));
    }

    @Override
    public void round() {
        try (var sandbox = rig.create();
                Access access = rig.open(sandbox)) {
            ProcessSpec spec = access.processSpec(
                    Rig.TRUE, Optional.empty(), Optional.empty(), Map.of(), false, Optional.empty(), Optional.empty());
            // The first command after a restore pays for cold pages.
            sandbox.run(Rig.TRUE);
            rig.prepare();
            for (int i = 0; i < COMMANDS; i++) {
                direct.clock(() -> run(access.guest(), spec));
                throughApi.clock(() -> sandbox.run(Rig.TRUE));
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
