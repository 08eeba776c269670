package dev.firepit.tenant.quotas;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Blocks that a guest frees by deleting files are reclaimed without a discard from the guest, so a tenant can get back
 * under its quota.
 */
@ExtendWith(Lab.class)
@Tag("heavy")
class FreedBlocksIT {
    @Test
    void aTenantOverItsQuotaResumesAndGetsUnderItByDeletingFiles(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("storedMib", 40))) {
            LabSandbox sandbox = tenant.api().create();
            sandbox.sh("head -c 1M /dev/urandom >kept; sha256sum kept >sum");
            int writer = sandbox.start(
                    "sh",
                    "-c",
                    "for n in $(seq 200); do dd if=/dev/zero of=big$n bs=1M count=4 conv=fsync; sleep 0.2; done");
            eventually().until(() -> sandbox.state().equals("paused"));
            tenant.api().post("/sandboxes").problem(429, "quota_exceeded");

            sandbox.resume();
            sandbox.sh("pkill -9 -s %d; rm big*; sync".formatted(writer));

            eventually().until(() -> tenant.storedMib() < 15);
            sandbox.sh("sync; echo 1 | sudo tee /proc/sys/vm/drop_caches; sha256sum -c sum");
            tenant.api().create();
        }
    }

    @Test
    void aSuspendWithoutMemoryEndsARunawayWriter(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("storedMib", 30))) {
            LabSandbox sandbox = tenant.api().create();
            sandbox.start("dd", "if=/dev/zero", "of=big", "bs=1M", "count=2000", "oflag=dsync");
            eventually().until(() -> sandbox.state().equals("paused"));

            tenant.api().post(sandbox.path("/suspend"), Map.of("memory", false)).expect(200);
            tenant.api().post("/sandboxes").problem(429, "quota_exceeded");
            sandbox.resume();
            sandbox.sh("rm big");

            eventually().until(() -> tenant.storedMib() < 30);
        }
    }

    @Test
    void deletedFilesNeverGetASandboxPaused(LabClient operator) {
        try (var tenant = LabTenant.make(operator, Map.of("storedMib", 80))) {
            LabSandbox sandbox = tenant.api().create();
            // Each file is made before the last is deleted, and in a folder of its own, so that it gets new blocks.
            sandbox.sh("""
                    for n in $(seq 12); do
                        mkdir d$n; dd if=/dev/zero of=d$n/big bs=1M count=24 oflag=direct; rm -rf d$((n - 1)); sync
                    done; rm -r d12; sync""");

            eventually().until(() -> tenant.storedMib() < 15);
            assertThat(tenant.api().get("/events").expect(200).text())
                    .contains(sandbox.id())
                    .doesNotContain("paused");
        }
    }

    @Test
    void deletingALittleBeforeEachPauseDoesNotLetATenantGrow(LabClient operator) {
        try (var tenant = LabTenant.make(operator)) {
            LabSandbox sandbox = tenant.api().create();
            sandbox.sh("dd if=/dev/zero of=first bs=1M count=8 conv=fsync");
            tenant.setQuota(Map.of("storedMib", 1));
            tenant.api().post("/sandboxes").problem(429, "quota_exceeded");

            // Each round waits for a new reading just short of a pause, and then deletes more than it writes.
            sandbox.start("sh", "-c", """
                    put() { dd if=/dev/zero of=$1 bs=1M count=$2 oflag=direct; }
                    for n in $(seq 30); do put kept$n 2; put waste 4; sleep 3; rm waste; put more$n 2; sync; sleep 1; done""");

            eventually().until(() -> sandbox.state().equals("paused"));
            assertThat(tenant.storedMib()).isLessThan(30);
        }
    }

    @Test
    void laterSnapshotsLackDeletedFilesAndEarlierOnesKeepThem(LabServer server) {
        try (LabSandbox sandbox = server.api().direct().create()) {
            String write = "dd if=/dev/zero bs=1M count=24 | tr '\\0' x >big; sync";
            long emptyMib = diskMib(server.snapshotMadeBy(() -> sandbox.checkpoint(Map.of("kind", "disk"))));
            sandbox.sh(write);
            Path earlier = server.snapshotMadeBy(() -> sandbox.checkpoint(Map.of("kind", "disk")));
            assertThat(diskMib(earlier)).isGreaterThanOrEqualTo(emptyMib + 24);

            List<Runnable> captures = List.of(
                    () -> sandbox.checkpoint(Map.of("kind", "disk")),
                    () -> sandbox.checkpoint(Map.of()),
                    () -> server.api()
                            .post(sandbox.path("/suspend"), Map.of("memory", false))
                            .expect(200));
            for (Runnable capture : captures) {
                sandbox.sh(write + "; rm big");
                Path later = server.snapshotMadeBy(capture);
                assertThat(diskMib(later)).isLessThan(emptyMib + 8);
            }

            Path last = server.snapshotMadeBy(() -> {
                sandbox.resume();
                sandbox.checkpoint(Map.of("kind", "disk"));
            });
            CommandResult.of("e2fsck", "-fn", last.resolve("disk.img").toString())
                    .succeeded();
            assertThat(CommandResult.of(
                                    "debugfs",
                                    "-R",
                                    "cat /home/user/big",
                                    earlier.resolve("disk.img").toString())
                            .stdout()
                            .chars()
                            .filter(letter -> letter == 'x')
                            .count())
                    .isEqualTo(24 << 20);
        }
    }

    @Test
    void aGuestThatThawsItselfDuringTrimsLosesNothing(LabClient operator) {
        try (var tenant = LabTenant.make(operator)) {
            LabSandbox sandbox = tenant.api().create();
            sandbox.sh("head -c 3M /dev/urandom >/dev/shm/model");
            // Each copy is likely to get the blocks of one that was just deleted, and is checked past the cache.
            sandbox.start("sudo", "python3", "-c", """
                    import fcntl, os, time
                    root = os.open('/', os.O_RDONLY)
                    while not os.path.exists('/dev/shm/stop'):
                        try:
                            fcntl.ioctl(root, 0xC0045878)  # FITHAW
                            open('/dev/shm/thawed', 'w').close()
                        except OSError:
                            time.sleep(0.0005)
                    """);
            sandbox.start("sh", "-c", """
                    until [ -e /dev/shm/stop ]; do
                        for f in a b c; do dd if=/dev/shm/model of=$f bs=1M oflag=direct; done
                        for f in a b c; do dd if=$f bs=1M iflag=direct | cmp - /dev/shm/model || touch /dev/shm/lost; done
                        rm a b c; sync
                    done; touch /dev/shm/done""");
            // The guest can thaw only in the moment between a freeze and the pause, so that may take more rounds.
            for (int round = 0;
                    round < 8 || (round < 80 && !sandbox.sh("ls /dev/shm").contains("thawed"));
                    round++) {
                sandbox.sh("dd if=/dev/zero of=waste bs=1M count=8 oflag=direct; rm waste");
                sandbox.pause();
                sandbox.resume();
            }

            assertThat(sandbox.sh("cd /dev/shm; touch stop; until [ -e done ]; do sleep 0.1; done; ls"))
                    .contains("thawed")
                    .doesNotContain("lost");
        }
    }

    private static long diskMib(Path snapshot) {
        String report = CommandResult.of(
                        "du", "-m", snapshot.resolve("disk.img").toString())
                .succeeded()
                .stdout();
        return Long.parseLong(report.split("\t", -1)[0]);
    }
}
