package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HexFormat;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EscapedPathsTest {
    @Test
    void onlyStrayBytesAndPercentSignsAreEscaped() {
        assertThat(EscapedPaths.escape(HexFormat.of().parseHex("2fc3a925ffe282")))
                .contains("/é%25%FF%E2%82");
        assertThat(EscapedPaths.escape("/é%\uFFFD".getBytes(UTF_8))).isEmpty();
    }

    @Test
    void anyBytesComeBackAsTheyWere() {
        var random = new SplittableRandom(1);
        for (int i = 0; i < 5000; i++) {
            byte[] path = new byte[random.nextInt(12)];
            random.nextBytes(path);
            String given = EscapedPaths.escape(path)
                    .map(escaped -> EscapedPaths.unescape("path", escaped))
                    .orElseGet(() -> new String(path, UTF_8));
            assertThat(EscapedPaths.toBytes(given)).isEqualTo(path);
        }
    }

    @Test
    void halfOfASurrogatePairIsNoStrayByte() {
        String path = Character.toString(0x1F4A9);
        assertThat(EscapedPaths.toBytes(path)).isEqualTo(path.getBytes(UTF_8));
    }

    @ParameterizedTest
    @ValueSource(strings = {"5%", "%f", "%zz", "%%41"})
    void aBarePercentSignIsRefused(String path) {
        assertThatThrownBy(() -> EscapedPaths.unescape("path", path)).hasMessageContaining("write a % as %25");
    }
}
