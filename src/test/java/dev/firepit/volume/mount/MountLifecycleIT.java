package dev.firepit.volume.mount;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.volume.mount.MountsIT.WRITE_LOCKED;
import static dev.firepit.volume.mount.MountsIT.canLock;
import static dev.firepit.volume.mount.MountsIT.openAndLock;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.SpareServer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Programs on a volume, and what becomes of their files and locks when the sandbox or the server changes state. */
@ExtendWith(Lab.class)
@Tag("long")
class MountLifecycleIT {
    /** Each step fails if it is applied twice, and {@code done} counts the files whose fsync has returned. */
    private static final String START_WRITER = """
            def write():
                global done, failure
                try:
                    while not stop:
                        os.mkdir('/data/step')
                        with open('/data/step/new', 'x') as file:
                            file.write(str(done) * 100)
                            file.flush()
                            os.fsync(file.fileno())
                        os.link('/data/step/new', '/data/step/link')
                        os.rename('/data/step/new', f'/data/written/{done}')
                        os.unlink('/data/step/link')
                        os.rmdir('/data/step')
                        done += 1
                except OSError as error:
                    failure = repr(error)
            done, stop, failure = 0, False, None
            os.mkdir('/data/written')
            writer = threading.Thread(target=write)
            writer.start()
            """;

    @Test
    void gitPipNpmSqliteAndMmapWorkOnAVolume(LabClient api) {
        try (var volume = TestVolume.make(api);
                var sandbox = volume.newSandbox()) {
            assertThat(sandbox.sh("""
                            set -e; cd /data; git init -q repo; cd repo; git config user.email a@b.test; git config user.name a
                            mkdir -p lib/example; echo 'print("from pip")' >lib/example/__init__.py
                            echo '{"name":"example","version":"1.0.0"}' >package.json; echo 'console.log("from npm")' >index.js
                            git add .; git commit -qm one; git gc -q; git clone -q . ../clone; git -C ../clone fsck --strict
                            git -C ../clone status --short; git -C ../clone log --format=%s
                            cd lib; mkdir example-1.dist-info; cd example-1.dist-info; touch RECORD
                            printf 'Metadata-Version: 2.1\\nName: example\\nVersion: 1\\n' >METADATA
                            printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >WHEEL
                            cd ..; python3 -m zipfile -c /data/example-1-py3-none-any.whl *; cd /data
                            pip install -q --no-index --no-compile --target site example-*.whl; PYTHONPATH=site python3 -c 'import example'
                            mkdir app; cd app; echo '{}' >package.json
                            npm install --silent --offline --no-audit --install-links --cache /data/cache ../clone; node -e 'require("example")'
                            """)).isEqualTo("one\nfrom pip\nfrom npm\n");
            var python = GuestPython.start(sandbox);
            for (String journal : List.of("delete", "wal")) {
                assertThat(python.eval("""
                                db = sqlite3.connect('/data/%1$s.db', isolation_level=None)
                                db.executescript('pragma journal_mode=%1$s; create table t(n)')
                                for n in range(30): db.execute('insert into t values (?)', [n])
                                db.close()
                                sqlite3.connect('/data/%1$s.db').execute('select sum(n), (select * from pragma_integrity_check) from t').fetchone()
                                """.formatted(journal))).isEqualTo("(435, 'ok')");
            }
            assertThat(python.eval("""
                            fd = os.open('/data/mapped', os.O_CREAT | os.O_RDWR)
                            os.ftruncate(fd, 8192)
                            with mmap.mmap(fd, 8192) as memory: memory[5000:5002] = b'hi'; memory.flush()
                            os.close(fd)
                            """)).isEqualTo("None");
            assertThat(api.get(volume.path() + "/files?path=/mapped")
                            .expect(200)
                            .bytes())
                    .hasSize(8192)
                    .containsSequence('h', 'i');
        }
    }

    @Test
    void writersCarryOnThroughSuspendsAndKillsOfTheServer(SpareServer spare) {
        LabServer server = spare.server();
        try (var volume = TestVolume.make(server.api());
                var sandbox = volume.newSandbox();
                var rival = volume.newSandbox()) {
            var python = openAndLock(sandbox);
            python.eval(START_WRITER);
            for (int round = 0; round < 6; round++) {
                String before = python.eval("done");
                if (round % 2 == 0) {
                    server.kill();
                    server.restart();
                    assertThat(canLock(rival)).isFalse();
                } else {
                    sandbox.suspend();
                    sandbox.resume();
                }
                eventually()
                        .until(
                                () -> python.eval("failure is not None or done > %s + 3".formatted(before)),
                                "True"::equals);
                assertThat(python.eval("failure, " + WRITE_LOCKED))
                        .as("round %d", round)
                        .isEqualTo("(None, 1, None)");
            }
            int done = Integer.parseInt(python.eval("stop = True\nwriter.join()\ndone"));
            assertThat(GuestPython.start(rival).eval("""
                            names = os.listdir('/data/written')
                            len(names), all(open('/data/written/' + name).read() == name * 100 for name in names)
                            """)).isEqualTo("(%d, True)", done);
        }
    }

    @Test
    void aLockIsLostOnceAnotherSandboxHasHadItAndAWaiterGetsItAtOnce(LabClient api) {
        try (var volume = TestVolume.make(api);
                var first = volume.newSandbox();
                var second = volume.newSandbox()) {
            var python = openAndLock(first);
            first.pause();
            assertThat(canLock(second)).isFalse();
            first.suspend();
            assertThat(canLock(second)).isTrue();
            first.resume();
            assertThat(python.eval(WRITE_LOCKED)).isEqualTo("EIO");

            var holder = GuestPython.start(second);
            holder.eval("held = os.open('/data/lock', os.O_RDWR)\nfcntl.lockf(held, fcntl.LOCK_EX)");
            first.start("flock", "/data/lock", "touch", "/tmp/got");
            assertThat(first.sh("sleep 1; ls /tmp")).doesNotContain("got");
            holder.eval("os.close(held)");
            eventually().until(() -> first.run("ls", "/tmp").contains("got"));
        }
    }

    @Test
    void aRollbackKeepsTheVolumeAndTheMountsAsTheyAreButNoLock(LabClient api) {
        try (var volume = TestVolume.make(api);
                var sandbox = volume.newSandbox()) {
            var python = openAndLock(sandbox);
            String checkpoint = sandbox.checkpoint(Map.of());
            sandbox.sh("echo later >/data/moved/folder/log");
            api.post(sandbox.path("/volumes"), volume.at("/again")).expect(200);
            sandbox.rollBack(Map.of("checkpoint", checkpoint));
            assertThat(python.eval(WRITE_LOCKED)).isEqualTo("EIO");
            assertThat(python.eval("os.fsync(log), os.close(log), open('/again/moved/folder/log').read()"))
                    .isEqualTo("(None, None, 'later\\n')");
            assertThat(canLock(sandbox)).isTrue();

            try (var bare = api.create(Map.of("checkpoint", checkpoint))) {
                assertThat(bare.run("ls", "/data")).isEmpty();
                assertThat(new GuestPython(bare).eval("os.write(log, b'x'), os.fsync(log)"))
                        .isIn("ESTALE", "EIO", "EBADF");
            }

            api.post(sandbox.path("/suspend"), Map.of("memory", false)).expect(200);
            api.delete(sandbox.path("/volumes?path=/again")).expect(204);
            sandbox.resume();
            assertThat(sandbox.sh("ls /again; cat /data/moved/folder/log")).isEqualTo("later\n");
            sandbox.pause();
            api.delete(sandbox.path("/volumes?path=/data")).expect(204);
            sandbox.resume();
            assertThat(sandbox.run("ls", "/data")).isEmpty();
        }
    }

    @Test
    void aDeletedFileThatIsStillOpenCountsAgainstTheVolumesSize(LabClient api) {
        try (var volume = TestVolume.make(api, Map.of("sizeMib", 40));
                var holder = volume.newSandbox();
                var writer = volume.newSandbox()) {
            var python = GuestPython.start(holder);
            python.eval("held = os.open('/data/big', os.O_CREAT | os.O_RDWR)\nos.ftruncate(held, 30 << 20)");
            writer.run("rm", "/data/big");
            assertThat(python.eval("len(os.read(held, 5))")).isEqualTo("5");
            assertThat(writer.sh("truncate -s 30M /data/next 2>&1 || true")).contains("No space left on device");
            python.eval("os.close(held)");
            eventually().untilAsserted(() -> writer.run("truncate", "-s", "30M", "/data/next"));
        }
    }

    @Test
    void aDeletedFileThatIsStillOpenCountsInTheQuota(LabClient operator) {
        try (var tenant = LabTenant.make(operator);
                var volume = TestVolume.make(tenant.api());
                var other = TestVolume.make(tenant.api());
                var holder = volume.newSandbox()) {
            var python = GuestPython.start(holder);
            python.eval("held = os.open('/data/big', os.O_CREAT | os.O_RDWR)\nos.ftruncate(held, 1 << 40)");
            tenant.setQuota(Map.of("storedMib", 500_000));
            tenant.api().delete(volume.path() + "/files?path=/big").expect(204);
            String upload = other.path() + "/files?path=/small";
            tenant.api().put(upload, new byte[1]).problem(429, "quota_exceeded");
            python.eval("os.close(held)");
            eventually()
                    .untilAsserted(() -> tenant.api().put(upload, new byte[1]).expect(200));
        }
    }

    @Test
    void extentsThatAFileKeepsAreFreedOrCounted(LabClient api) {
        try (var volume = TestVolume.make(api, Map.of("sizeMib", 10));
                var sandbox = volume.newSandbox()) {
            sandbox.sh("""
                    set -e; cd /data; yes | head -c 4M >cut; truncate -s 5000 cut; yes | head -c 5000 | cmp - cut
                    head -c 4M /dev/zero >overwritten; head -c 1 /dev/zero >last
                    """);
            assertThat(api.get(volume.path()).json().path("usedBytes").asLong()).isBetween(4L << 20, 5L << 20);
            // The first block of each round keeps the whole extent of that round.
            sandbox.sh("""
                    for block in 1 2 3 4 5; do
                        dd if=/dev/zero of=/data/overwritten bs=4000K count=1 seek=$((block * 4))K oflag=seek_bytes conv=notrunc,fsync
                    done 2>/dev/null; true
                    """);
            eventually()
                    .until(() -> api.get(volume.path()).json().path("usedBytes").asLong() > 10 << 20);
            assertThat(sandbox.sh("echo x | dd of=/data/last conv=notrunc,fsync 2>&1 || true"))
                    .contains("No space left on device");
            sandbox.run("rm", "/data/overwritten");
            eventually()
                    .until(() -> api.get(volume.path()).json().path("usedBytes").asLong() == 2 * 1024 + 3 * 4096);
        }
    }

    @Test
    void aSandboxWhoseSubpathIsGoneResumesAndGetsErrorsThere(LabClient api) {
        try (var volume = TestVolume.make(api);
                var sandbox = api.create(Map.of(
                        "volumes", List.of(Map.of("name", volume.name(), "path", "/data", "subpath", "part"))))) {
            String part = volume.path() + "/files?path=/part";
            sandbox.sh("echo first >/data/file");
            sandbox.suspend();
            api.delete(part + "&recursive=true").expect(204);
            api.put(part, new byte[1]).expect(200);
            sandbox.resume();
            assertThat(sandbox.sh("touch /data/new 2>&1 || true")).contains("Input/output error");

            api.post(sandbox.path("/suspend"), Map.of("memory", false)).expect(200);
            sandbox.resume();
            assertThat(sandbox.sh("touch /data/new 2>&1 || true")).contains("Input/output error");

            sandbox.suspend();
            api.delete(part).expect(204);
            sandbox.resume();
            sandbox.sh("echo again >/data/file");
            assertThat(api.get(part + "/file").expect(200).text()).isEqualTo("again\n");
        }
    }

    @Test
    void theSandboxesOfAnAgentsKeyGetItsVolumes(LabClient operator) {
        try (var tenant = LabTenant.make(operator);
                var volume = TestVolume.make(tenant.api())) {
            var mounts = List.of(Map.of("name", volume.name(), "path", "/notes", "subpath", "agents/one"));
            tenant.api().post("/keys", Map.of("name", "a", "volumes", mounts)).problem(400, "invalid_request");
            JsonNode key = tenant.newKey(Map.of("name", "a", "scope", "agent", "volumes", mounts));
            assertThat(key.at("/volumes/0/subpath").asText()).isEqualTo("agents/one");
            LabClient agent = operator.withKey(key.path("key").asText());
            var call = Map.of(
                    "jsonrpc",
                    "2.0",
                    "id",
                    1,
                    "method",
                    "tools/call",
                    "params",
                    Map.of("name", "create_sandbox", "arguments", Map.of()));
            agent.send(agent.requestAtRoot("POST", "/mcp", call)
                            .header("Accept", "application/json, text/event-stream"))
                    .expect(200);
            try (var sandbox = tenant.api()
                    .sandbox(tenant.api()
                            .items("/sandboxes")
                            .getFirst()
                            .path("id")
                            .asText())) {
                sandbox.sh("echo kept >/notes/file");
            }
            assertThat(tenant.api()
                            .get(volume.path() + "/files?path=/agents/one/file")
                            .expect(200)
                            .text())
                    .isEqualTo("kept\n");
        }
    }
}
