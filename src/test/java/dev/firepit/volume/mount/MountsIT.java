package dev.firepit.volume.mount;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Sandboxes mount volumes, and share them. */
@ExtendWith(Lab.class)
class MountsIT {
    static final String WRITE_LOCKED = "os.pwrite(locked, b'x', 0), os.fsync(locked)";

    @Test
    void sandboxesShareAVolumeWithinTheLimitsOfTheirMounts(LabServer server) {
        LabClient api = server.api();
        try (var volume = TestVolume.make(api, Map.of("sizeMib", 8));
                var writer = volume.newSandbox();
                var reader = api.create()) {
            assertThat(writer.get().path("volumes"))
                    .isEqualTo(LabClient.parse(
                            "[{\"name\":\"%s\",\"path\":\"/data\",\"readOnly\":false}]".formatted(volume.name())));
            writer.run("sh", "-ec", """
                    cd /data; echo secret >private; mkdir public; cd public
                    echo one >file; ln -s ../private up; ln -s /etc/passwd absolute; cp /bin/true program; chmod 6755 program
                    """);
            server.cli("mount", reader.id(), volume.name() + "/public:/mnt/in:ro")
                    .succeeded();
            assertThat(reader.run("sh", "-c", "cd /mnt/in; ls; cat file up new; stat -c '%a %U' program; ./program"))
                    .isEqualTo("absolute\nfile\nprogram\nup\none\n755 user\n");

            writer.run("sh", "-c", "cd /data/public; echo two >file; echo new >new");
            assertThat(reader.run("cat", "/mnt/in/file", "/mnt/in/new")).isEqualTo("two\nnew\n");
            writer.upload("/data/public/file", "three\n".getBytes(UTF_8));
            assertThat(reader.download("/mnt/in/file")).asString(UTF_8).isEqualTo("three\n");

            assertThat(errorsAsRoot(
                            reader,
                            "mount -o remount,rw /mnt/in && grep -q '/mnt/in nfs4 rw' /proc/mounts && touch /mnt/in/x"))
                    .contains("Read-only file system");
            assertThat(errorsAsRoot(writer, "mknod /data/disk b 8 0")).contains("Operation not permitted");
            assertThat(errorsAsRoot(writer, "dd if=/dev/zero of=/data/big bs=1M count=9"))
                    .contains("No space left on device");
            writer.run("sh", "-ec", "rm -f /data/big; dd if=/dev/zero of=/data/big bs=1M count=7");

            assertThat(api.delete(volume.path())
                            .problem(409, "volume_in_use")
                            .path("detail")
                            .asText())
                    .contains(writer.id(), reader.id());
            server.cli("unmount", reader.id(), "/mnt/in").succeeded();
            assertThat(reader.run("ls", "/mnt/in")).isEmpty();
            assertThat(reader.get().has("volumes")).isFalse();
        }
    }

    private static String errorsAsRoot(LabSandbox sandbox, String script) {
        return sandbox.exec(Map.of("argv", List.of("sh", "-c", script), "user", "root"))
                .path("stderr")
                .asText();
    }

    @Test
    void aBadMountIsRefusedByItsFieldAndMakesNoSandbox(LabClient operator) {
        try (var tenant = LabTenant.make(operator);
                var own = TestVolume.make(tenant.api());
                var foreign = TestVolume.make(operator)) {
            LabClient api = tenant.api();
            Map<List<?>, String> refusals = Map.of(
                    List.of(Map.of("name", "no spaces", "path", "/a")), "400 volumes[0].name",
                    List.of(Map.of("name", "missing", "path", "/a")), "404 volumes[0].name",
                    List.of(own.at("/a"), foreign.at("/b")), "404 volumes[1].name",
                    List.of(own.at("data")), "400 volumes[0].path",
                    List.of(own.at("/")), "400 volumes[0].path",
                    List.of(own.at("/proc/x")), "400 volumes[0].path",
                    List.of(own.at("/a"), own.at("/a/")), "400 volumes[1].path",
                    List.of(own.at("/a/b"), own.at("/a")), "400 volumes[1].path",
                    List.of(Map.of("name", own.name(), "path", "/a", "subpath", "../x")), "400 volumes[0].subpath",
                    List.of(Map.of("name", own.name(), "path", "/a", "subpath", "x", "readOnly", true)),
                            "404 volumes[0].subpath");
            refusals.forEach((mounts, expected) -> {
                Reply reply = api.post("/sandboxes", Map.of("volumes", mounts));
                assertThat(reply.status() + " " + reply.json().path("field").asText())
                        .as("%s", reply)
                        .isEqualTo(expected);
            });
            api.post("/sandboxes", Map.of("volumes", List.of(own.at("/etc/passwd"))))
                    .problem(409, "file_exists");
            assertThat(api.items("/sandboxes")).isEmpty();
        }
    }

    @Test
    void openFilesAndLocksSurviveASuspendAndAForkGetsOnlyTheFiles(LabClient api) {
        try (var volume = TestVolume.make(api);
                var parent = volume.newSandbox()) {
            var python = openAndLock(parent);
            parent.suspend();
            parent.resume();
            assertThat(python.eval(WRITE_LOCKED)).isEqualTo("(1, None)");
            assertThat(python.eval("os.write(log, b'resumed '), os.fsync(log), os.listdir('.')"))
                    .isEqualTo("(8, None, ['log'])");

            try (var child = parent.fork(Map.of()).getFirst()) {
                var forked = new GuestPython(child);
                assertThat(child.get().path("volumes")).isEqualTo(parent.get().path("volumes"));
                assertThat(forked.eval(WRITE_LOCKED)).isEqualTo("EIO");
                assertThat(forked.eval("os.write(log, b'forked'), os.close(log)"))
                        .isEqualTo("(6, None)");
                assertThat(canLock(child)).isFalse();
                assertThat(python.eval(WRITE_LOCKED)).isEqualTo("(1, None)");
                python.eval("os.close(log)");
                assertThat(parent.run("cat", "/data/moved/folder/log")).isEqualTo("opened resumed forked");
            }
        }
    }

    static boolean canLock(LabSandbox sandbox) {
        JsonNode result = sandbox.exec(Map.of("argv", List.of("flock", "-n", "-E", "9", "/data/lock", "true")));
        assertThat(result.path("exitCode").asInt(-1)).as("%s", result).isIn(0, 9);
        return result.path("exitCode").asInt() == 0;
    }

    /** Leaves a process in a folder that has been moved, with the file {@code log} open and {@code /data/lock} locked. */
    static GuestPython openAndLock(LabSandbox sandbox) {
        var python = GuestPython.start(sandbox);
        assertThat(python.eval("""
                        os.makedirs('/data/made/folder')
                        os.chdir('/data/made/folder')
                        log = os.open('log', os.O_CREAT | os.O_RDWR)
                        os.write(log, b'opened ')
                        os.rename('/data/made', '/data/moved')
                        locked = os.open('/data/lock', os.O_CREAT | os.O_RDWR)
                        fcntl.lockf(locked, fcntl.LOCK_EX)
                        """)).isEqualTo("None");
        return python;
    }
}
