package dev.firepit.build;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.egress.NetworkPolicy;
import dev.firepit.template.Startup;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class BuildRequestTest {
    private static final Startup ONCE = new Startup("serve", null, 10, NetworkPolicy.NOTHING, true);

    private static Startup startup(@Nullable String start, @Nullable Boolean once, Startup inherited) {
        return new BuildRequest(
                        new Source.Archive("upload"), start, null, 10, once, NetworkPolicy.NOTHING, List.of(), false)
                .startup(inherited);
    }

    @Test
    void startOnceIsInheritedOnlyWithTheStartCommandAndCanBeRefused() {
        assertThat(startup(null, null, ONCE).runsPerSandbox()).isFalse();
        assertThat(startup(null, false, ONCE).runsPerSandbox()).isTrue();
        assertThat(startup("own", null, ONCE).runsPerSandbox()).isTrue();
        assertThat(startup("own", true, Startup.NONE).runsPerSandbox()).isFalse();
    }

    @Test
    void startOnceNeedsAStartCommand() {
        assertThatThrownBy(() -> startup(null, true, Startup.NONE)).hasMessageContaining("there is no start command");
    }
}
