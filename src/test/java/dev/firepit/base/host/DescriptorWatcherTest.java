package dev.firepit.base.host;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The kernel reports output and exits, once for each time that a descriptor is armed. */
class DescriptorWatcherTest {
    private static final DescriptorWatcher WATCHER = new DescriptorWatcher();

    private final AtomicInteger reports = new AtomicInteger();

    @Test
    void aPipeThatStaysReadableIsReportedOnlyWhenArmed(@TempDir Path folder) throws IOException, InterruptedException {
        Path path = folder.resolve("pipe");
        try (var pipe = FileHandle.openFifo(path);
                var watch = WATCHER.watch(reports::incrementAndGet)) {
            watch.arm(pipe);
            Files.writeString(path, "output");
            eventually().until(() -> reports.get() > 0);
            Thread.sleep(50);
            assertThat(reports).hasValue(1);

            watch.arm(pipe);
            eventually().until(() -> reports.get() == 2);
        }
    }

    @Test
    void theExitOfAProcessIsReported() throws IOException {
        Process sleeper = new ProcessBuilder("sleep", "600").start();
        try (var watch = WATCHER.watch(reports::incrementAndGet)) {
            ConfinedProcess process = ConfinedProcess.find(ConfinedProcess.fingerprint(sleeper.pid()))
                    .orElseThrow();
            process.reportExit(watch);
            eventually().until(() -> process.cpuNanos() > 0);
            assertThat(reports).hasValue(0);

            sleeper.destroyForcibly();
            eventually().until(() -> reports.get() == 1);
            process.kill();
        } finally {
            sleeper.destroyForcibly();
        }
    }
}
