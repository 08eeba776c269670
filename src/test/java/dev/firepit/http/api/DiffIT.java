package dev.firepit.http.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Comparing files between checkpoints, and between a checkpoint and its sandbox. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DiffIT {
    // Without a pool, the only VMs are the test's own.
    @AutoClose
    private final LabServer server = LabServer.start(Map.of("FIREPIT_POOL_MIN", "0", "FIREPIT_POOL_MAX", "0"));

    private final LabClient api = server.api();

    @Test
    void listsWhatReallyChangedBetweenTwoCheckpoints() {
        try (var sandbox = api.create()) {
            asRoot(sandbox, """
                    mkdir -p /w/gone/sub /w/kept /w/private /w/was-folder; cd /w
                    for f in edited touched rewritten moded owned was-file gone/sub/f was-folder/f; do echo old >$f; done
                    ln -s aaa link; ln -s aaa relinked; truncate -s 500G sparse holed
                    mkdir -p still/indexed; touch still/indexed/file-with-a-long-name-{1..300}
                    """);
            String first = checkpoint(sandbox, "full", "first");
            asRoot(sandbox, """
                    cd /w; touch -r edited /dev/shm/time; echo new >edited; touch -r /dev/shm/time edited
                    touch touched sparse; echo old >copy; mv copy rewritten; chmod 700 moded private; chown 1 owned
                    printf x | dd of=holed bs=1 seek=100G conv=notrunc
                    rm -r gone was-file was-folder link relinked; ln -s bbb link; ln -s aaa relinked
                    ln -s /etc was-folder; mkdir was-file; mkfifo was-file/pipe
                    echo x >still/indexed/file-with-a-long-name-222
                    echo hello >kept/new; touch was-file.txt $'line\\nbreak' $'odd\\xff'
                    """);
            checkpoint(sandbox, "disk", "second");
            String route = "/checkpoints/" + first + "/diff?to=second";

            JsonNode all = diff(route);

            assertThat(all.path("truncated").asBoolean(true)).isFalse();
            assertThat(lines(all))
                    .containsExactly(
                            "changed /w/edited file 4",
                            "removed /w/gone directory 0",
                            "removed /w/gone/sub directory 0",
                            "removed /w/gone/sub/f file 4",
                            "changed /w/holed file " + (500L << 30),
                            "added /w/kept/new file 6",
                            "added /w/line\nbreak file 0",
                            "changed /w/link symlink 3",
                            "changed /w/moded file 4",
                            "added /w/odd\uFFFD file 0",
                            "changed /w/owned file 4",
                            "changed /w/private directory 0",
                            "changed /w/still/indexed/file-with-a-long-name-222 file 2",
                            "changed /w/was-file directory 0",
                            "added /w/was-file.txt file 0",
                            "added /w/was-file/pipe other 0",
                            "changed /w/was-folder symlink 4",
                            "removed /w/was-folder/f file 4");

            JsonNode cut = diff(route + "&path=/w/gone/&limit=2");
            assertThat(lines(cut)).isEqualTo(lines(all).subList(1, 3));
            assertThat(cut.path("truncated").asBoolean()).isTrue();
            JsonNode exact = diff(route + "&path=/w/gone/sub&limit=2");
            assertThat(lines(exact)).isEqualTo(lines(all).subList(2, 4));
            assertThat(exact.path("truncated").asBoolean(true)).isFalse();
            api.get(route + "&path=/w/was-folder/passwd").problem(404, "file_not_found");

            for (String bad : List.of("path=w", "path=/w/..", "path=/" + "n".repeat(256), "limit=0", "limit=100001")) {
                JsonNode problem = api.get(route + "&" + bad).problem(400, "invalid_request");
                assertThat(bad).startsWith(problem.path("field").asText() + "=");
            }
            api.get("/checkpoints/" + first + "/diff").problem(400, "invalid_request");
            api.get("/checkpoints/" + first + "/diff?to=nothing").problem(404, "checkpoint_not_found");
            api.get("/sandboxes/nothing/diff?since=" + first).problem(404, "sandbox_not_found");
            assertThat(server.vmms()).hasSize(1);
            assertThat(server.vmFolders()).hasSize(1);
        }
    }

    @Test
    void listsChangesSinceACheckpointPastATreeTooDeepAndWakesNoSandbox() {
        try (var sandbox = api.create()) {
            checkpoint(sandbox, "disk", "start");
            // Unsynced, and past the longest path that Linux takes.
            asRoot(sandbox, """
                    mkdir -p /w/$(printf 'd/%.0s' {1..2100}); echo last >/w/z
                    """);
            String route = sandbox.path("/diff?since=start&path=/w");

            JsonNode running = diff(route);

            assertThat(lines(running))
                    .startsWith("added /w directory 0", "added /w/d directory 0")
                    .endsWith("added /w" + "/d".repeat(2047) + " directory 0", "added /w/z file 5");
            assertThat(running.path("truncated").asBoolean()).isTrue();

            asRoot(sandbox, "echo later >/w/z");
            api.post(sandbox.path("/suspend")).expect(200);

            assertThat(lines(diff(route + "/z"))).containsExactly("added /w/z file 6");
            assertThat(sandbox.get().path("state").asText()).isEqualTo("suspended");
            assertThat(server.vmms()).isEmpty();
        }
    }

    @Test
    void aDiskThatWontMountIsAClearError() {
        try (var sandbox = api.create()) {
            checkpoint(sandbox, "disk", "sound");
            // Zeroes the magic number of the sandbox's own root filesystem.
            asRoot(sandbox, "sync; dd if=/dev/zero of=$(findmnt -no SOURCE /) bs=1 seek=1080 count=2 conv=fsync");
            api.post(sandbox.path("/pause")).expect(200);

            JsonNode problem = api.get(sandbox.path("/diff?since=sound")).problem(409, "snapshot_damaged");

            assertThat(problem.path("detail").asText()).contains("second disk won't mount");
            assertThat(server.vmms()).hasSize(1);
        }
    }

    private static void asRoot(LabSandbox sandbox, String script) {
        JsonNode result = sandbox.exec(Map.of("argv", List.of("bash", "-ec", script), "user", "root"));
        assertThat(result.path("exitCode").asInt(-1)).as("%s", result).isZero();
    }

    private String checkpoint(LabSandbox sandbox, String kind, String name) {
        return api.post(sandbox.path("/checkpoints"), Map.of("kind", kind, "name", name))
                .expect(201)
                .json()
                .path("id")
                .asText();
    }

    private JsonNode diff(String route) {
        return api.get(route).expect(200).json();
    }

    private static List<String> lines(JsonNode diff) {
        return diff.path("items")
                .valueStream()
                .map(item -> "%s %s %s %d"
                        .formatted(
                                item.path("change").asText(),
                                item.path("path").asText(),
                                item.path("type").asText(),
                                item.path("size").asLong(-1)))
                .toList();
    }
}
