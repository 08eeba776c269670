package dev.firepit.build.dockerfile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the values of {@code --chmod}. */
class FileModeTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            04755|600|false|4755
            +x|644|false|755
            +w|444|false|666
            go-rwx|755|false|700
            g=u|640|false|660
            u=rwX,go=rX|600|false|644
            u=rwX,go=rX|700|false|755
            u=rwX,go=rX|600|true|755
            u+s-w,o=|755|false|4550
            a+t|777|true|1777
            """)
    void changesAModeAsChmodDoes(String text, String before, boolean isFolder, String after) {
        assertThat(Integer.toOctalString(new FileMode(text).applyTo(Integer.parseInt(before, 8), isFolder)))
                .isEqualTo(after);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "u", "u+q", "+x,", "888", "17777", "0o644"})
    void refusesAnythingElse(String text) {
        assertThatThrownBy(() -> new FileMode(text)).hasMessageContaining("isn't octal or symbolic");
    }
}
