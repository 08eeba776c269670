package dev.firepit.vm.vmm;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Proc;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Checks that a busy process can be told from a stopped one. */
class VmmActivityTest {
    @Test
    void aBusyProcessShowsActivityAndAStoppedOneNone() throws IOException, InterruptedException {
        Process busy = new ProcessBuilder("sh", "-c", "while :; do :; done").start();
        int pid = (int) busy.pid();
        try {
            eventually().until(() -> VmmActivity.of(pid), activity -> activity.waitsForHost() && activity.ticks() > 0);

            new Proc(pid).signal("STOP");
            VmmActivity stopped = eventually().until(() -> VmmActivity.of(pid), activity -> !activity.waitsForHost());
            Thread.sleep(100);
            assertThat(VmmActivity.of(pid)).isEqualTo(stopped);
        } finally {
            busy.destroyForcibly().waitFor();
        }
        assertThat(VmmActivity.of(pid)).isEqualTo(new VmmActivity(0, false));
    }
}
