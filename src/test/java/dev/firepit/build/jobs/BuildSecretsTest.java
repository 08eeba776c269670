package dev.firepit.build.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.sandbox.template.OutputLines;
import dev.firepit.vm.agent.ProcessEvent;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Tests the limits on a build's secrets, and how they are kept out of its log. */
class BuildSecretsTest {
    private static BuildSecrets of(String value) {
        return new BuildSecrets(Map.of("id", value.getBytes(UTF_8)));
    }

    @Test
    void everyLineOfASecretIsMaskedUnlessItIsVeryShort() {
        BuildSecrets secrets = of("{\r\n  first-line\r\n  second-line\r\n}\r\n");
        assertThat(secrets.mask("{first-line} and second-linefirst-line")).isEqualTo("{****} and ****");
    }

    @Test
    void aLongSecretIsMaskedEvenWhereTheLogCutsIt() {
        String key = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ!#$%&()*+,-./";
        assertThat(of(key).mask("key=" + key)).isEqualTo("key=****");
        for (int before = 1900; before <= 2000; before++) {
            var log = new StringBuilder();
            new OutputLines(log::append, of(key)::mask)
                    .add(ProcessEvent.Channel.STDOUT, ("_".repeat(before) + key + "\n").getBytes(UTF_8));
            assertThat(log.toString()).matches("_{%d}\\*+".formatted(before));
        }
    }

    @Test
    void aVariableCanHoldOnlyText() {
        assertThatThrownBy(() -> of("a\0b").text("id")).hasMessageContaining("'id' isn't text");
    }

    @Test
    void tooMuchIsRefused() {
        assertThatThrownBy(() -> of("x".repeat(BuildSecrets.MAX_BYTES + 1))).hasMessageContaining("500 KiB in all");
    }
}
