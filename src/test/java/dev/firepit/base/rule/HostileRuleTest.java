package dev.firepit.base.rule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks rules and paths that could be read in more than one way. */
class HostileRuleTest {
    @Test
    void aRuleWhoseCanonicalFormIsTooLongToParseIsRefused() {
        assertThatThrownBy(() -> Rule.parse("allow", "a.test/" + "€".repeat(200)))
                .hasMessageContaining("1024 characters at most");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a.test/%%341", "a.test/%4%31", "a.test/\ud800"})
    void aPathThatWouldReadBackAsAnotherIsRefused(String typed) {
        assertThatThrownBy(() -> Rule.parse("allow", typed)).hasMessageContaining("broken escape or character");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/a%2F", "/a\\", "/a/;v=1", "/;"})
    void aDenyRuleCoversWhatLiesBelowAPathThatSomeServersEndWithASlash(String path) {
        var request = new ConnectionAttempt(
                ConnectionAttempt.Kind.HTTP, HostName.of(1), null, 80, List.of("GET"), new RequestPath(path + "/b"));

        assertThat(Rule.parse("deny", "*" + path).denies(request)).isTrue();
    }
}
