package dev.firepit.manual;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.lab.CommandResult;
import org.junit.jupiter.api.Test;

/** Shows that {@link GuidesIT} notices when a guide and the product disagree. */
class GuideTest {
    private static final String A = "a".repeat(20);
    private static final String B = "b".repeat(20);
    private static final String C = "c".repeat(20);

    private static String step(String commands, String output) {
        return "```sh\n" + commands + "\n```\n\n```text\n" + output + "\n```\n";
    }

    private static String run(String markdown) {
        Guide guide = Guide.parse(markdown);
        return guide.verify(CommandResult.of("bash", "-c", guide.script()).stdout());
    }

    @Test
    void stepsShareAShellAndMayPrintOtherIdsAndAges() {
        assertThat(run(step("id=" + A + "; echo $id '12s  x'", B + " 3s   x") + step("echo $id >&2", B)))
                .isEqualTo(A + " 12s  x\n" + A + "\n");
    }

    @Test
    void otherOutputFails() {
        assertThatThrownBy(() -> run(step("echo 41", "42"))).hasMessageContaining("the output of");
        assertThatThrownBy(() -> run("```sh\necho unshown\n```\n")).hasMessageContaining("unshown");
    }

    @Test
    void anIdThatTheGuideRepeatsMustRepeat() {
        assertThatThrownBy(() -> run(step("echo " + A, C) + step("echo " + B, C)))
                .hasMessageContaining("<id 2>");
    }

    @Test
    void aCommandThatFailsFailsTheGuide() {
        assertThatThrownBy(() -> run(step("echo 42; false | cat", "42"))).hasMessageContaining("These commands failed");
    }

    @Test
    void aBlockThatWouldGoUntestedIsRefused() {
        assertThatThrownBy(() -> Guide.parse("```bash\ntrue\n```\n")).hasMessageContaining("sh, text or python");
        assertThatThrownBy(() -> Guide.parse("```text\n42\n```\n")).hasMessageContaining("directly follow");
        assertThatThrownBy(() -> Guide.parse("- item\n  ```sh\n  true\n  ```\n"))
                .hasMessageContaining("every fence");
    }
}
