package dev.firepit.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.StateRecorder;
import java.util.Map;

/** A running and a paused sandbox, whose VMs and agents the release started, go on through each change of state. */
final class RunningSandboxCase implements UpgradeCase {
    private StateRecorder running;
    private StateRecorder paused;

    @Override
    public void store(LabServer released) {
        running = StateRecorder.start(released.api().create());
        running.append("running");
        paused = StateRecorder.start(released.api().create());
        paused.append("paused");
        paused.sandbox().pause();
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        try (LabSandbox sandbox = paused.sandbox()) {
            assertThat(sandbox.state()).isEqualTo("paused");
            sandbox.resume();
            paused.assertHolds("paused");
        }
        try (LabSandbox sandbox = running.sandbox()) {
            assertThat(sandbox.state()).isEqualTo("running");
            running.assertHolds("running");
            String checkpoint = sandbox.checkpoint(Map.of());

            running.append("later");
            sandbox.suspend();
            sandbox.resume();
            running.assertHolds("runninglater");

            sandbox.rollBack(Map.of("checkpoint", checkpoint, "save", false));
            running.assertHolds("running");
            try (LabSandbox child = sandbox.fork(Map.of()).getFirst()) {
                running.in(child).assertHolds("running");
            }
        }
    }
}
