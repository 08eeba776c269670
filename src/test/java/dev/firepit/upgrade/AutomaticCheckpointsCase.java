package dev.firepit.upgrade;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.util.List;
import java.util.Map;

/** The automatic checkpoints that a release made outlive their sandbox, as it promised. Newer ones go with it. */
final class AutomaticCheckpointsCase implements UpgradeCase {
    private String id;
    private List<String> made;

    @Override
    public void store(LabServer released) {
        LabClient api = released.api();
        LabSandbox sandbox = api.create(Map.of("policy", Map.of("checkpointEverySeconds", 1)));
        eventually().until(() -> !sandbox.checkpoints().isEmpty());
        api.patch(sandbox.path(""), Map.of("policy", Map.of())).expect(200);
        sandbox.rollBack(Map.of("checkpoint", checkpointsOf(sandbox).getFirst()));
        sandbox.suspend();
        id = sandbox.id();
        made = checkpointsOf(sandbox);
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        LabClient api = upgraded.api();
        LabSandbox sandbox = api.sandbox(id);
        sandbox.rollBack(Map.of("checkpoint", made.getLast()));
        assertThat(checkpointsOf(sandbox)).hasSize(made.size() + 1);

        sandbox.delete();

        assertThat(checkpointsOf(sandbox)).isEqualTo(made);
        made.forEach(checkpoint -> api.delete("/checkpoints/" + checkpoint).expect(204));
    }

    private static List<String> checkpointsOf(LabSandbox sandbox) {
        return sandbox.checkpoints().stream()
                .map(checkpoint -> checkpoint.path("id").asText())
                .toList();
    }
}
