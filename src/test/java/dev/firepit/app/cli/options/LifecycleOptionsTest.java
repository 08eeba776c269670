package dev.firepit.app.cli.options;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.http.api.sandbox.PolicyDocument;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** How the lifecycle options change a sandbox's policy. */
class LifecycleOptionsTest {
    @Test
    void optionsKeepWhatTheyDoNotName() {
        var old = new PolicyDocument(5, null, null, 60, 2, "suspend", 30);
        assertThat(parse("--checkpoint-every", "never", "--no-wake").applyTo(old))
                .isEqualTo(new PolicyDocument(5, null, false, null, null, "suspend", 30));
    }

    @Test
    void zeroSetsNothingOnASandboxWithoutAPolicy() {
        assertThat(parse("--wake", "--pause-after", "0").applyTo(null))
                .isEqualTo(new PolicyDocument(null, null, true, null, null, null, null));
    }

    private static LifecycleOptions parse(String... words) {
        var options = new LifecycleOptions();
        new CommandLine(options)
                .registerConverter(OptionalAmount.class, OptionalAmount::parse)
                .parseArgs(words);
        return options;
    }
}
