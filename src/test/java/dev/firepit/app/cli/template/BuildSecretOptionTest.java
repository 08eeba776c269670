package dev.firepit.app.cli.template;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How {@code --build-secret} is read. */
class BuildSecretOptionTest {
    @TempDir
    Path home;

    private Map<String, byte[]> read(String option) {
        var environment = Map.of("HOME", home.toString(), "token", "same name", "OTHER", "other name");
        return BuildSecretOption.read(List.of(option), environment::get);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            id=token|same name
            id=token,env=OTHER|other name
            type=env,id=token,src=OTHER|other name
            id=token,src=~/file|in a file
            source=~/file,id=token,type=file|in a file
            """)
    void takesDockersForms(String option, String value) throws IOException {
        Files.writeString(home.resolve("file"), "in a file");
        assertThat(read(option).get("token")).asString(UTF_8).isEqualTo(value);
    }

    @ParameterizedTest
    @ValueSource(strings = {"token=s3cret", "s3cret", "id=token,value=s3cret", "id=token,env=s3cret"})
    void aValueInTheArgumentIsRefusedAndNotRepeated(String option) {
        assertThatThrownBy(() -> read(option))
                .hasMessageContaining("--build-secret")
                .hasMessageNotContaining("s3cret");
    }
}
