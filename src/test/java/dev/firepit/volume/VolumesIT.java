package dev.firepit.volume;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTar;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.LabVolume;
import dev.firepit.lab.Reply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Volumes and their files, with no sandbox. What a hostile guest could leave in one is planted from the host. */
@ExtendWith(Lab.class)
class VolumesIT {
    private static final int MIB = 1 << 20;

    @TempDir
    Path temp;

    private final LabServer server;
    private LabTenant tenant;
    private LabClient api;

    VolumesIT(LabServer server) {
        this.server = server;
    }

    @BeforeEach
    void makeTenant() {
        tenant = LabTenant.make(server.api());
        api = tenant.api();
    }

    @AfterEach
    void deleteTenant() {
        tenant.close();
    }

    static byte[] randomBytes(int count) {
        var bytes = new byte[count];
        new Random(count).nextBytes(bytes);
        return bytes;
    }

    @Test
    void filesAreWrittenReadListedAndRemoved() {
        var volume = LabVolume.create(api, "Data_1");
        byte[] large = randomBytes(MIB + 1);
        volume.put("a/b/large", large).expect(200);
        api.put(volume.route("", "/a/é ;&.sh") + "&mode=750&uid=0&gid=4000000000", new byte[0])
                .expect(200);
        volume.write("a/./b/../é ;&.sh", "new");
        api.post(volume.route("/mkdir", "empty")).expect(204);

        assertThat(api.get(volume.route("", "/a/b/large")).bytes()).isEqualTo(large);
        assertThat(volume.names("/")).containsExactly("a", "empty");
        assertThat(volume.names("a")).containsExactly("b", "é ;&.sh");
        assertThat(describe(volume.stat("a/é ;&.sh"))).isEqualTo("file 3 0750 0:4000000000");
        assertThat(describe(volume.stat("a/b/large"))).isEqualTo("file 1048577 0644 1000:1000");
        assertThat(volume.usedBytes()).isEqualTo(5 * 1024 + MIB + 2 * 4096);

        api.delete(volume.route("", "a")).problem(409, "directory_not_empty");
        api.delete(volume.route("", "a") + "&recursive=true").expect(204);
        api.delete(volume.route("", "empty")).expect(204);
        api.get(volume.route("", "a/b/large")).problem(404, "file_not_found");
        assertThat(volume.usedBytes()).isZero();

        Path folder = volume.folderIn(server).getParent();
        assertThat(server.api()
                        .delete("/tenants/" + tenant.name())
                        .problem(409, "wrong_state")
                        .toString())
                .contains("volumes");
        volume.close();
        assertThat(folder).doesNotExist();
        api.get("/volumes/Data_1").problem(404, "volume_not_found");
    }

    private static String describe(JsonNode file) {
        return "%s %s %s %s:%s"
                .formatted(List.of("type", "size", "mode", "owner", "group").stream()
                        .map(field -> file.path(field).asText())
                        .toArray());
    }

    @Test
    void badInputIsRefusedByItsField() {
        var volume = LabVolume.create(api, "taken");
        volume.write("file", "text");
        for (String name : List.of("", "a b", "../x", "a.b", "é", "x".repeat(64))) {
            assertRefuses("name", api.post("/volumes", Map.of("name", name)));
        }
        assertRefuses("sizeMib", api.post("/volumes", Map.of("name", "x", "sizeMib", 0)));
        api.post("/volumes", Map.of("name", "taken")).problem(409, "name_taken");
        api.post("/volumes/taken/clone", Map.of("name", "taken")).problem(409, "name_taken");
        for (String path : List.of("..", "a/../../x", "x".repeat(256), "x/".repeat(2100))) {
            assertRefuses("path", volume.put(path, new byte[1]));
        }
        assertRefuses("path", api.delete(volume.route("", "/") + "&recursive=true"));
        assertRefuses("uid", api.put(volume.route("", "x") + "&uid=4294967295", new byte[1]));
        volume.put("file/below", new byte[1]).problem(400, "not_a_directory");
        volume.put("/", new byte[1]).problem(400, "is_a_directory");
        api.get(volume.route("/list", "file")).problem(400, "not_a_directory");
        assertRefuses(
                "archive",
                api.put(
                        volume.route("/archive", "/"),
                        new LabTar().file("../x", "").bytes()));
        assertRefuses("archive", api.put(volume.route("/archive", "/"), randomBytes(2000)));

        assertThat(api.items("/volumes")).hasSize(1);
        assertThat(volume.names("/")).containsExactly("file");
    }

    private static void assertRefuses(String field, Reply reply) {
        assertThat(reply.problem(400, "invalid_request").path("field").asText()).isEqualTo(field);
    }

    @Test
    void nothingInAVolumeLeadsACallOutsideItOrBlocksOne() throws IOException {
        var volume = LabVolume.create(api, "hostile");
        Path outside = Files.writeString(temp.resolve("secret"), "kept");
        Path files = volume.folderIn(server);
        Files.createSymbolicLink(files.resolve("link"), outside);
        Files.createSymbolicLink(files.resolve("folder"), temp);
        CommandResult.of("mkfifo", files.resolve("pipe").toString()).succeeded();
        CommandResult.of("mknod", files.resolve("zero").toString(), "c", "1", "5")
                .succeeded();

        for (String path : List.of("link", "folder/secret", "pipe", "zero")) {
            assertRefuses("path", api.get(volume.route("", path)));
        }
        assertRefuses("path", api.get(volume.route("/list", "folder")));
        assertRefuses("path", volume.put("folder/secret", new byte[1]));
        assertRefuses("path", api.delete(volume.route("", "folder/secret")));
        byte[] through = new LabTar()
                .link("own", temp.toString())
                .file("own/secret", "lost")
                .bytes();
        assertRefuses("path", api.put(volume.route("/archive", "/"), through));
        assertRefuses(
                "path",
                api.put(
                        volume.route("/archive", "/"),
                        new LabTar().hardLink("x", "folder/secret").bytes()));
        assertThat(api.get(volume.route("/archive", "/")).expect(200).text())
                .contains("link")
                .doesNotContain("kept", "zero");
        assertThat(volume.copy("clone", "copy").stat("link").path("target").asText())
                .isEqualTo(outside.toString());
        volume.write("link", "replaces the link");
        api.delete(volume.route("", "folder") + "&recursive=true").expect(204);

        assertThat(temp.toFile().list()).containsExactly("secret");
        assertThat(outside).hasContent("kept");
        assertThat(Files.getAttribute(files.getParent(), "unix:mode")).isEqualTo(040700);
    }

    @Test
    void aFolderThatIsSwappedForALinkMeanwhileLeadsNowhere() throws IOException {
        var volume = LabVolume.create(api, "race");
        Files.writeString(temp.resolve("file"), "outside");
        Path files = volume.folderIn(server);
        volume.write("real/file", "inside");
        Files.createSymbolicLink(files.resolve("link"), temp);
        var done = new AtomicBoolean();
        // The HTTP client completes its calls in the common pool, which has one thread on two cores.
        var swapper = CompletableFuture.runAsync(
                () -> {
                    for (int i = 0; i < 2_000_000 && !done.get(); i++) {
                        Path source = files.resolve(i % 2 == 0 ? "real" : "link");
                        rename(source, files.resolve("swapped"));
                        LockSupport.parkNanos(10_000);
                        rename(files.resolve("swapped"), source);
                    }
                },
                Thread.ofPlatform()::start);
        try {
            for (int i = 0; i < 100; i++) {
                assertThat(api.get(volume.route("", "swapped/file")).text()).isNotEqualTo("outside");
                assertThat(api.delete(volume.route("", "swapped/file")).status())
                        .isIn(204, 400, 404);
            }
        } finally {
            done.set(true);
            swapper.join();
        }
        assertThat(temp.resolve("file")).hasContent("outside");
    }

    private static void rename(Path from, Path to) {
        try {
            Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    @Test
    void aSnapshotStaysAsItWasAndAClonePartsFromItsSource() {
        var source = LabVolume.create(api, "source", 8);
        source.write("file", "first");
        LabVolume snapshot = source.copy("snapshot", "before");
        source.write("file", "second");
        source.close();
        LabVolume clone = snapshot.copy("clone", "again");
        assertThat(clone.read("file")).isEqualTo("first");
        clone.write("file", "third");

        snapshot.put("file", new byte[1]).problem(409, "wrong_state");
        api.delete(snapshot.route("", "file")).problem(409, "wrong_state");
        assertThat(snapshot.read("file")).isEqualTo("first");
        assertThat(snapshot.get().path("readOnly").asBoolean()).isTrue();
        assertThat(clone.get().path("source").asText()).isEqualTo("before");
        assertThat(clone.get().path("sizeMib").asInt()).isEqualTo(8);
        assertThat(clone.usedBytes()).isEqualTo(1024 + 4096);
    }

    @Test
    void aFullVolumeRefusesOnlyItsOwnWriters() {
        var small = LabVolume.create(api, "small", 2);
        small.put("first", randomBytes(MIB)).expect(200);
        long used = small.usedBytes();

        small.put("second", randomBytes(MIB)).problem(507, "volume_full");

        assertThat(small.names("/")).containsExactly("first");
        assertThat(small.usedBytes()).isEqualTo(used);
        LabVolume.create(api, "other").put("second", randomBytes(3 * MIB)).expect(200);
        assertRefuses("sizeMib", api.post("/volumes/other/clone", Map.of("name", "x", "sizeMib", 2)));
        api.delete(small.route("", "first")).expect(204);
        small.put("second", randomBytes(MIB)).expect(200);
    }

    @Test
    @Tag("long")
    void aQuotaCountsOnceWhatClonesShare() throws InterruptedException {
        tenant.setQuota(Map.of("storedMib", 12));
        var source = LabVolume.create(api, "source");
        source.put("data", randomBytes(8 * MIB)).expect(200);
        LabVolume first = source.copy("clone", "first");
        LabVolume second = source.copy("clone", "second");
        first.put("own", randomBytes(MIB)).expect(200);
        // Let a measurement run, which must find the same.
        Thread.sleep(6000);
        assertThat(tenant.storedMib()).isBetween(9, 10);
        second.put("own", randomBytes(4 * MIB)).problem(429, "quota_exceeded");

        source.close();
        second.put("own", randomBytes(4 * MIB)).problem(429, "quota_exceeded");
        Thread.sleep(6000);
        eventually().untilAsserted(() -> assertThat(tenant.storedMib()).isBetween(9, 10));
        first.close();
        api.delete(second.route("", "data")).expect(204);
        eventually()
                .untilAsserted(() -> second.put("own", randomBytes(10 * MIB)).expect(200));
    }

    @Test
    void aMeasurementCorrectsTheCount() throws IOException {
        var volume = LabVolume.create(api, "drifted");
        Files.write(volume.folderIn(server).resolve("uncounted"), new byte[MIB]);
        volume.write("counted", "");
        eventually().untilAsserted(() -> assertThat(volume.usedBytes()).isEqualTo(MIB + 2 * 1024));
    }

    @Test
    @Tag("heavy")
    void theCommandLineCopiesFoldersInAndOut() throws IOException {
        Path tree = Files.createDirectories(temp.resolve("tree/sub"));
        Files.writeString(tree.resolve("é" + "x".repeat(150)), "text");
        Files.createSymbolicLink(tree.resolve("link"), Path.of("../nowhere"));
        assertThat(server.cli("volume", "create", "cli", "--size", "5")
                        .succeeded()
                        .stdout())
                .isEqualTo("cli\n");
        try (var volume = new LabVolume(server.api(), "cli")) {
            server.cli("cp", "-u", "7:8", temp.resolve("tree").toString(), "volume:cli")
                    .succeeded();
            assertThat(volume.stat("tree/sub").path("group").asText()).isEqualTo("8");
            server.cli("volume", "snapshot", "cli", "cli-1").succeeded();
            server.cli("cp", "volume:cli-1/tree", temp.resolve("out").toString())
                    .succeeded();
            CommandResult.of("diff", "-r", "--no-dereference", temp + "/tree", temp + "/out")
                    .succeeded();
            assertThat(server.cli("volume", "ls").succeeded().stdout())
                    .containsPattern("cli-1 +snapshot +12 KiB +5.0 MiB +cli");
            assertThat(server.cli("volume", "rm", "cli-1").succeeded().stdout()).isEqualTo("cli-1\n");
            assertThat(server.cli("cp", "volume:cli-1/tree", temp.toString()).stderr())
                    .contains("there is no volume 'cli-1'");
        }
    }

    @Test
    void anArchiveKeepsLinksModesAndNamesInAnyEncoding() throws IOException {
        var volume = LabVolume.create(api, "archive");
        byte[] tar = new LabTar()
                .folder("bin", 0750)
                .file("bin/tool", 04755, "#!".getBytes(UTF_8))
                .hardLink("same", "bin/tool")
                .link("near", "bin/tool")
                .packed("gzip");
        for (int time = 0; time < 2; time++) {
            api.put(volume.route("/archive", "in"), tar).expect(204);
        }
        assertThat(volume.usedBytes()).isEqualTo(5 * 1024 + 2 * 4096);
        assertThat(describe(volume.stat("in/same"))).isEqualTo("file 2 0755 1000:1000");
        String files = volume.folderIn(server) + "/in";
        CommandResult.of("sh", "-c", "echo odd >\"$0/$(printf '\\377')\"", files)
                .succeeded();

        String odd = api.items(volume.route("/list", "in"))
                .getLast()
                .path("escapedPath")
                .asText();
        assertThat(odd).isEqualTo("/in/%FF");
        assertThat(api.get(volume.route("", odd) + "&escaped=true").text()).isEqualTo("odd\n");
        Files.write(
                temp.resolve("tar"),
                api.get(volume.route("/archive", "in")).expect(200).bytes());
        Path out = Files.createDirectory(temp.resolve("out"));
        CommandResult.of("tar", "-xf", temp + "/tar", "-C", out.toString()).succeeded();
        CommandResult.of("diff", "-r", "--no-dereference", files, out.toString())
                .succeeded();
        CommandResult.of("rm", "-r", out.toString()).succeeded();
    }

    @Test
    void aVolumesTokenOpensOnlyThatVolume() {
        var own = LabVolume.create(api, "own");
        own.write("file", "text");
        String token = tokenOf(api, own);
        String other = LabVolume.create(api, "other").id();

        assertThat(content(token, own.id()).expect(200).text()).isEqualTo("text");
        assertThat(content(token, other).expect(401).json().path("code").asText())
                .isEqualTo("unauthorized");
        content(api.key(), own.id()).expect(401);
        assertThat(tokenOf(tenant.withScope("read"), own)).isEmpty();
        String id = own.id();
        own.close();
        LabVolume.create(api, "own").write("file", "later");
        content(token, id).expect(404);
    }

    private static String tokenOf(LabClient client, LabVolume volume) {
        return client.send(client.requestAtRoot("GET", "/volumes/" + volume.id(), ""))
                .expect(200)
                .json()
                .path("token")
                .asText();
    }

    private Reply content(String token, String id) {
        LabClient holder = api.withKey(token);
        return holder.send(holder.requestAtRoot("GET", "/volumecontent/" + id + "/file?path=/file", ""));
    }
}
