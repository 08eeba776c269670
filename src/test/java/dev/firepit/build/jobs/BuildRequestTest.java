package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.template.StartCommand;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** Tests which start command a build ends up with. */
class BuildRequestTest {
    private static final StartCommand ONCE = new StartCommand("serve", null, 10, NetworkPolicy.NOTHING, true);

    private static StartCommand startup(@Nullable String start, @Nullable Boolean once, StartCommand inherited) {
        return new BuildRequest(
                        new BuildSource.Archive("upload"),
                        start,
                        null,
                        10,
                        once,
                        NetworkPolicy.NOTHING,
                        List.of(),
                        false)
                .startCommand(inherited);
    }

    @Test
    void startOnceIsInheritedOnlyWithTheStartCommandAndCanBeRefused() {
        assertThat(startup(null, null, ONCE).runsPerSandbox()).isFalse();
        assertThat(startup(null, false, ONCE).runsPerSandbox()).isTrue();
        assertThat(startup("own", null, ONCE).runsPerSandbox()).isTrue();
        assertThat(startup("own", true, StartCommand.NONE).runsPerSandbox()).isFalse();
    }

    @Test
    void startOnceNeedsAStartCommand() {
        assertThatThrownBy(() -> startup(null, true, StartCommand.NONE))
                .hasMessageContaining("there is no start command");
    }
}
