package dev.firepit.app.cli.options;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** How {@code KEY=VALUE} options become variables, labels and queries. */
class KeyValueOptionsTest {
    @Test
    void pairsSplitAtTheFirstEqualsSign() {
        var env = KeyValueOptions.env("--env", List.of("A=b=c", "EMPTY=", "PATH"));
        assertThat(env).isEqualTo(Map.of("A", "b=c", "EMPTY", "", "PATH", System.getenv("PATH")));
        assertThat(KeyValueOptions.labelQuery(List.of("a=b c&d", "e=%")))
                .isEqualTo("?label=a%3Db%20c%26d&label=e%3D%25");
        assertThatThrownBy(() -> KeyValueOptions.labels(List.of("team"))).hasMessageContaining("KEY=VALUE");
    }
}
