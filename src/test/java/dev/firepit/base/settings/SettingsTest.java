package dev.firepit.base.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
    @TempDir
    Path folder;

    private String file(String text) throws IOException {
        return Files.writeString(folder.resolve("firepit.properties"), text).toString();
    }

    @Test
    void theEnvironmentBeatsTheFileWhichBeatsTheDefault() throws IOException {
        String file = file("firepit.pool.min=2\nfirepit.pool.max=7\n");
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file, "FIREPIT_POOL_MAX", "9"));
        assertThat(settings.integer(Setting.POOL_MIN)).isEqualTo(2);
        assertThat(settings.integer(Setting.POOL_MAX)).isEqualTo(9);
        assertThat(settings.text(Setting.LISTEN)).isEqualTo("127.0.0.1:7480");
    }

    @Test
    void everySettingAnswersToItsVariableAndStaysText() throws IOException {
        for (Setting setting : Setting.values()) {
            var settings = Settings.from(Map.of("FIREPIT_CONFIG", file(""), setting.variable(), "a${b}$$c"));
            assertThat(settings.text(setting)).isEqualTo("a${b}$$c");
        }
    }

    @Test
    void aFileSavedOnWindowsReadsTheSame() throws IOException {
        String file = file("\uFEFFfirepit.pool.min = 2  \r\n\r\n# a comment\r\n  firepit.vmm=qemu\t\r\n");
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file));
        assertThat(settings.integer(Setting.POOL_MIN)).isEqualTo(2);
        assertThat(settings.text(Setting.VMM)).isEqualTo("qemu");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            firepit.api-key="a b # c"  # why | a b # c
            firepit.api-key = 'a'            | a
            firepit.api-key: a#b # why       | a#b
            firepit.api-key=a\\tb\\c           | a\\tb\\c
            firepit.api-key=                 | ``
            """)
    void aValueMeansWhatItLooksLike(String line, String value) throws IOException {
        assertThat(Settings.from(Map.of("FIREPIT_CONFIG", file(line))).text(Setting.API_KEY))
                .isEqualTo(value);
    }

    @ParameterizedTest
    @ValueSource(strings = {"firepit.vmm=auto", "firepit.data-dir=~/x", "firepit.api-key=\"a", "just words"})
    void aLineThatWouldBeMisreadIsRefusedByNumber(String line) throws IOException {
        String file = file("firepit.vmm=qemu\n" + line);
        assertThatThrownBy(() -> Settings.from(Map.of("FIREPIT_CONFIG", file))).hasMessageStartingWith("line 2 of ");
    }

    @Test
    void aProfileComesFromBothTheFileAndTheEnvironment() throws IOException {
        String file = file("firepit.egress.profile.my-ci.allow=a.test\nfirepit.egress.profile.my-ci.deny=b.test");
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file, "FIREPIT_EGRESS_PROFILE_MY_CI_DENY", "c.test"));
        assertThat(settings.profiles()).isEqualTo(Map.of("my-ci", new Settings.Profile("a.test", "c.test")));
    }

    @Test
    void faultsNameTheSetting() throws IOException {
        String misspelt = file("firepit.pool.mni=2\n");
        assertThatThrownBy(() -> Settings.from(Map.of("FIREPIT_CONFIG", misspelt)))
                .hasMessageContaining("firepit.pool.mni");
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file("firepit.pool.min=two")));
        assertThatThrownBy(() -> settings.integer(Setting.POOL_MIN))
                .hasMessage("FIREPIT_POOL_MIN (firepit.pool.min) is 'two'; set it to a whole number of at least 0");
    }

    @Test
    void aWrongNumberIsFoundBeforeAnythingUsesIt() throws IOException {
        Settings.from(Map.of("FIREPIT_CONFIG", file(""))).checkNumbers();
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file("firepit.egress.log-lines=0")));

        assertThatThrownBy(settings::checkNumbers).hasMessageContaining("firepit.egress.log-lines");
    }

    @Test
    void systemdsCredentialsStandInForSettingsThatAreUnset() throws IOException {
        Files.writeString(folder.resolve("api-key"), "\uFEFFsesame\r\n");
        Files.writeString(folder.resolve("master-key"), "");
        Files.writeString(folder.resolve("tls-key"), "");

        var settings = Settings.from(Map.of(
                "CREDENTIALS_DIRECTORY", folder.toString(), "FIREPIT_CONFIG", file("firepit.tls.key-file=/mine")));

        assertThat(settings.text(Setting.API_KEY)).isEqualTo("sesame");
        assertThat(settings.path(Setting.MASTER_KEY_FILE)).isEqualTo(folder.resolve("master-key"));
        assertThat(settings.text(Setting.TLS_KEY_FILE)).isEqualTo("/mine");
        assertThat(settings.optional(Setting.TLS_CERTIFICATE_FILE)).isEmpty();
    }

    @Test
    void theReferenceIsTheTableThatTheCodeGives() throws IOException {
        String table = Arrays.stream(Setting.values())
                .map(setting -> "| `%s` | `%s` | %s | %s |\n"
                        .formatted(
                                setting.variable(),
                                setting.key(),
                                setting.defaultValue().isEmpty() ? "" : "`" + setting.defaultValue() + "`",
                                setting.description()))
                .collect(Collectors.joining());
        assertThat(Files.readString(Path.of("docs/reference/settings.md")))
                .withFailMessage("The table in docs/reference/settings.md should be:%n%s", table)
                .contains("|---|\n" + table);
    }
}
