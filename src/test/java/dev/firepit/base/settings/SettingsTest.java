package dev.firepit.base.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.smallrye.config.ConfigMappings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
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
        assertThat(settings.pool().min()).isEqualTo(2);
        assertThat(settings.pool().max()).hasValue(9);
        assertThat(settings.server().listen()).isEqualTo("127.0.0.1:7480");
    }

    @Test
    void everySettingAnswersToItsVariableAndStaysText() throws IOException {
        for (var setting : SettingDefinition.ALL) {
            var settings = Settings.from(Map.of("FIREPIT_CONFIG", file(""), setting.variable(), "/a${b}$$c"));
            assertThat(settings.asLine(setting.key().substring("firepit.".length())))
                    .contains("/a${b}$$c");
        }
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file(""), "FIREPIT_API_KEY", "a${b}$$c,d"));
        assertThat(settings.server().apiKey()).contains("a${b}$$c,d");
    }

    @Test
    void everyDefinitionHasTheKeyThatItsGroupIsMappedFrom() {
        for (Class<?> group : SettingDefinition.GROUPS) {
            var mapped = ConfigMappings.getProperties(ConfigMappings.ConfigClass.configClass(group))
                    .keySet();
            assertThat(SettingDefinition.ALL.stream()
                            .filter(setting -> setting.group() == group)
                            .map(SettingDefinition::key))
                    .containsExactlyInAnyOrderElementsOf(
                            mapped.stream().filter(key -> !key.contains("*")).toList());
        }
    }

    @Test
    void aFileSavedOnWindowsReadsTheSame() throws IOException {
        String file = file("\uFEFFfirepit.pool.min = 2  \r\n\r\n# a comment\r\n  firepit.vmm=qemu\t\r\n");
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file));
        assertThat(settings.pool().min()).isEqualTo(2);
        assertThat(settings.vm().vmm()).isEqualTo("qemu");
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
        assertThat(Settings.from(Map.of("FIREPIT_CONFIG", file(line)))
                        .server()
                        .apiKey()
                        .orElse(""))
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
        assertThat(settings.egress().profiles()).containsOnlyKeys("my-ci");
        assertThat(settings.egress().profiles().get("my-ci").allow()).contains("a.test");
        assertThat(settings.egress().profiles().get("my-ci").deny()).contains("c.test");
    }

    @Test
    void aProfileWithNoRulesStillExists() throws IOException {
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file("firepit.egress.profile.none.allow=")));
        assertThat(settings.egress().profiles()).containsOnlyKeys("none");
    }

    @Test
    void aMistakeInOneGroupLeavesTheOthersReadable() throws IOException {
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file("firepit.tls.required=yes")));
        assertThat(settings.folders().dataDir()).isEqualTo(Path.of("/var/lib/firepit"));
        assertThatThrownBy(settings::tls).hasMessageEndingWith("is 'yes'; set it to true or false");
    }

    @Test
    void faultsNameTheSetting() throws IOException {
        String misspelt = file("firepit.pool.mni=2\n");
        assertThatThrownBy(() -> Settings.from(Map.of("FIREPIT_CONFIG", misspelt)))
                .hasMessageContaining("firepit.pool.mni");
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file("firepit.pool.min=two")));
        assertThatThrownBy(() -> settings.pool().min())
                .hasMessage("FIREPIT_POOL_MIN (firepit.pool.min) is 'two'; set it to a whole number of at least 0");
    }

    @Test
    void aRefusalDoesNotQuoteAValueThatMayHoldASecret() {
        for (String value : List.of("https://me:hush@host", "https://host?token=hush", "-----BEGIN KEY----- hush")) {
            var settings = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null", "FIREPIT_TRACES_URL", value));

            assertThat(settings.refuse("traces.url", "a URL"))
                    .hasMessageContaining("FIREPIT_TRACES_URL")
                    .hasMessageNotContaining("hush");
        }
    }

    @Test
    void aWrongNumberIsFoundBeforeAnythingUsesIt() throws IOException {
        Settings.from(Map.of("FIREPIT_CONFIG", file(""))).checkAll();
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", file("firepit.egress.log-lines=0")));

        assertThatThrownBy(settings::checkAll).hasMessageContaining("firepit.egress.log-lines");
    }

    @Test
    void systemdsCredentialsStandInForSettingsThatAreUnset() throws IOException {
        Files.writeString(folder.resolve("api-key"), "\uFEFFsesame\r\n");
        Files.writeString(folder.resolve("master-key"), "");
        Files.writeString(folder.resolve("tls-key"), "");

        var settings = Settings.from(Map.of(
                "CREDENTIALS_DIRECTORY", folder.toString(), "FIREPIT_CONFIG", file("firepit.tls.key-file=/mine")));

        assertThat(settings.server().apiKey().orElse("")).isEqualTo("sesame");
        assertThat(settings.server().masterKeyFile()).contains(folder.resolve("master-key"));
        assertThat(settings.tls().keyFile()).contains(Path.of("/mine"));
        assertThat(settings.tls().certificateFile()).isEmpty();
    }
}
