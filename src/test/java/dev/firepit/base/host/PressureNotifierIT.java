package dev.firepit.base.host;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Checks that the kernel's notifications arrive. It uses files that behave as memory's do, but are harmless to set off.
 */
class PressureNotifierIT {
    private final AtomicInteger notifications = new AtomicInteger();

    @Test
    void stallsAreReported() throws IOException {
        Path stalls = Path.of("/proc/pressure/cpu");
        assumeTrue(Files.exists(stalls), "needs a kernel with PSI");
        var busy = new AtomicBoolean(true);
        try (var _ = PressureNotifier.ofStalls(stalls, notifications::incrementAndGet)) {
            for (int i = 0; i < 2 * HostInfo.cpus(); i++) {
                Thread.ofPlatform().daemon().start(() -> {
                    while (busy.get()) {
                        Thread.onSpinWait();
                    }
                });
            }

            eventually().until(() -> notifications.get() > 0);
        } finally {
            busy.set(false);
        }
    }

    @Test
    void eachChangeOfACgroupsEventsIsReportedOnce() throws IOException {
        var root = Stream.of("/sys/fs/cgroup", "/sys/fs/cgroup/unified")
                .map(Path::of)
                .filter(folder -> Files.isWritable(folder.resolve("cgroup.subtree_control")))
                .findFirst();
        assumeTrue(root.isPresent(), "needs cgroup v2");
        Path group = Files.createDirectory(root.get().resolve("firepit-test-" + Ids.next()));
        try (var _ = PressureNotifier.ofEvents(group.resolve("cgroup.events"), notifications::incrementAndGet)) {
            Files.writeString(group.resolve("cgroup.freeze"), "1");
            eventually().until(() -> notifications.get() >= 1);
            Files.writeString(group.resolve("cgroup.freeze"), "0");
            eventually().until(() -> notifications.get() >= 2);

            assertThat(notifications).hasValue(2);
        } finally {
            Files.delete(group);
        }
    }
}
