package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.build.dockerfile.FileMode;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the options of a COPY, the source of an E2B copy step, and the paths that a COPY skips. */
class CopyInstructionTest {
    private static CopyInstruction copy(
            String text, String destination, @Nullable String owner, @Nullable String mode, boolean unpacks) {
        var part = new CopyInstruction.Part(new InlineFile(text), "EOF", PathFilter.ALL, unpacks);
        return new CopyInstruction(List.of(part), destination, owner, mode == null ? null : new FileMode(mode));
    }

    @Test
    void theSourceAndEveryOptionArePartOfTheIdentity() {
        assertThat(List.of(
                        copy("text", "/a", null, null, false),
                        copy("edited", "/a", null, null, false),
                        copy("text", "/a/", null, null, false),
                        copy("text", "/a", "app", null, false),
                        copy("text", "/a", null, "04755", false),
                        copy("text", "/a", null, null, true)))
                .map(CopyInstruction::identity)
                .doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @CsvSource({"src/main.py,src/main.py", "./src/,src", "src/**/a.py,src", "'src/{a,b}/c',src", "*.txt,''"})
    void anE2bStepCopiesWhatIsUnderTheFixedPartOfItsPattern(String pattern, String source) {
        assertThat(new BuildStep.CopyFiles("upload", pattern, "/app", null, null).source())
                .isEqualTo(source);
    }

    @ParameterizedTest
    @CsvSource({
        "/proc,true",
        "/dev/pts/0,true",
        "/etc/hostname,true",
        "/usr/lib/modules/6.1,true",
        "/development,false",
        "/etc/hosts.allow,false",
        "/run/server,false"
    })
    void onlyWhatTheAgentMountsOverIsSkipped(String path, boolean skipped) {
        assertThat(AgentMounts.covers(path)).isEqualTo(skipped);
    }

    @ParameterizedTest
    @CsvSource({
        "/,true",
        ".,true",
        "*,true",
        "/etc,true",
        "etc/h*,true",
        "/usr/lib,true",
        "/etc/hosts,false",
        "/app,false",
        "/*.whl,false"
    })
    void onlyASourceAboveALeftoverOfTheBootReachesIt(String source, boolean reaches) {
        assertThat(BootLeftovers.areReachedBy(source)).isEqualTo(reaches);
    }
}
