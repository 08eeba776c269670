package dev.firepit.http.api;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.LabClient.escape;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Reading, writing and watching a sandbox's files. */
@ExtendWith(Lab.class)
class FilesIT {
    private final LabServer server;
    private final LabSandbox sandbox;
    private final LabClient api;
    private final String folder;

    FilesIT(LabServer server, LabSandbox sandbox) {
        this.server = server;
        this.sandbox = sandbox;
        this.api = sandbox.api();
        this.folder = sandbox.newFolder();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 256})
    void everyByteValueAndAnEmptyFileComeBack(int length) {
        var content = new byte[length];
        IntStream.range(0, length).forEach(i -> content[i] = (byte) i);

        JsonNode written = api.put(route("", "new/file"), content).expect(200).json();

        assertThat(written.path("size").asInt(-1)).isEqualTo(length);
        assertThat(api.get(route("", "new/file")).expect(200).bytes()).isEqualTo(content);
    }

    @ParameterizedTest
    @ValueSource(ints = {64 << 10, 192 << 10, (192 << 10) + 1, 256 << 10, (384 << 10) - 1})
    void fileThatEndsAtTheEdgeOfAFrameComesBack(int length) {
        var content = new byte[length];
        new Random(length).nextBytes(content);

        api.put(route("", "edge"), content).expect(200);

        assertThat(Arrays.mismatch(api.get(route("", "edge")).bytes(), content)).isEqualTo(-1);
    }

    @Test
    void largeFileComesBackWhateverItsStatedType() {
        var content = new byte[12 << 20];
        new Random(1).nextBytes(content);

        api.send(api.request(route("", "large"))
                        .header("Content-Type", "application/x-www-form-urlencoded")
                        .expectContinue(true)
                        .PUT(BodyPublishers.ofByteArray(content)))
                .expect(200);

        assertThat(Arrays.mismatch(api.get(route("", "large")).bytes(), content))
                .isEqualTo(-1);
    }

    @Test
    void refusedUploadIsAnsweredThoughItsBodyIsLarge() {
        api.put(sandbox.path("/files?path=/etc/large"), new byte[16 << 20]).problem(403, "permission_denied");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void uploadThatIsCutOffLeavesTheOldFileAndNothingElse(boolean chunked) throws IOException {
        write("file", "old");

        try (var call = new RawCall(
                server,
                "PUT",
                route("", "file"),
                "Expect: 100-continue",
                chunked ? "Transfer-Encoding: chunked" : "Content-Length: 100")) {
            assertThat(call.head()).startsWith("HTTP/1.1 100");
            call.send(chunked ? "3\r\nnew\r\n" : "new");
            assertThat(read("file")).isEqualTo("old");
        }

        eventually()
                .untilAsserted(() -> assertThat(sandbox.run("ls", "-A", folder)).isEqualTo("file\n"));
        assertThat(read("file")).isEqualTo("old");
    }

    @Test
    void writeReplacesTheFileInsteadOfChangingIt() {
        write("file", "old");
        sandbox.run("ln", folder + "/file", folder + "/same-inode");

        write("file", "new");

        assertThat(read("file")).isEqualTo("new");
        assertThat(read("same-inode")).isEqualTo("old");
    }

    @Test
    void downloadThatFailsHalfWayBreaksTheConnection() throws IOException {
        try (var own = api.create()) {
            own.run("truncate", "--size=2G", "sparse");
            var response = api.send(api.request(own.path("/files?path=sparse")), BodyHandlers.ofInputStream());
            try (InputStream content = response.body()) {
                assertThat(content.read()).isZero();

                own.delete();

                assertThatThrownBy(() -> content.transferTo(OutputStream.nullOutputStream()))
                        .isInstanceOf(IOException.class);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"a b+c", "-rf", "$(reboot);&=?#%20", "line\nbreak", "日本語😀", "quote\"'\\", " edge "})
    void oddNamesStayAsTheyAre(String name) {
        write(name, "text");

        assertThat(read(name)).isEqualTo("text");
        assertThat(api.get(route("/list", "")).json().findValuesAsText("name")).containsExactly(name);
        assertThat(sandbox.run("cat", folder + "/" + name)).isEqualTo("text");
    }

    @Test
    void statTellsTypeModeOwnerAndTarget() {
        api.put(route("", "tool") + "&mode=750", new byte[3]).expect(200);
        sandbox.run("ln", "-s", "tool", folder + "/link");

        JsonNode file = api.get(route("/stat", "tool")).expect(200).json();
        assertThat(List.of("name", "path", "type", "size", "mode", "owner", "group"))
                .map(field -> file.path(field).asText())
                .containsExactly("tool", folder + "/tool", "file", "3", "0750", "user", "user");
        assertThat(Duration.between(Instant.parse(file.path("modifiedAt").asText()), Instant.now()))
                .isBetween(Duration.ofHours(-1), Duration.ofHours(1));
        JsonNode link = api.get(route("/stat", "link")).json();
        assertThat(link.path("type").asText()).isEqualTo("symlink");
        assertThat(link.path("target").asText()).isEqualTo("tool");
        assertThat(api.get(route("/stat", "")).json().path("type").asText()).isEqualTo("directory");
    }

    @Test
    void callsActWithTheUsersPermissionsFromItsHome() {
        String secret = sandbox.path("/files?path=/root/secret");

        api.put(sandbox.path("/files?path=secret&user=root&mode=0600"), new byte[1])
                .expect(200);

        api.get(secret).problem(403, "permission_denied");
        api.delete(secret).problem(403, "permission_denied");
        assertThat(api.get(secret + "&user=root").expect(200).bytes()).hasSize(1);
    }

    @Test
    void foldersAreMadeMovedAndRemoved() {
        api.post(route("/mkdir", "a/b")).expect(204);
        write("a/b/file", "text");

        api.post(route("/move", "a") + "&to=" + folder + "/c").expect(204);

        assertThat(read("c/b/file")).isEqualTo("text");
        api.get(route("/stat", "a")).problem(404, "file_not_found");
        api.get(route("", "c")).problem(400, "is_a_directory");
        api.get(route("/list", "c/b/file")).problem(400, "not_a_directory");
        api.delete(route("", "c")).problem(409, "directory_not_empty");
        api.delete(route("", "c") + "&recursive=true").expect(204);
        assertThat(api.get(route("/list", "")).json().path("items")).isEmpty();
    }

    @Test
    void watchReportsChangesBelowTheFolder() {
        api.post(route("/mkdir", "deep")).expect(204);
        try (var events = EventReader.get(sandbox, "/files/watch?recursive=true&path=" + folder)) {
            events.until("start");

            sandbox.run("sh", "-c", "echo text >$0; rm $0", folder + "/deep/file");

            for (String type : List.of("create", "write", "remove")) {
                assertThat(events.until(type).path("name").asText()).isEqualTo("deep/file");
            }
        }
    }

    @Test
    void folderGoesInAndOutAsATar(@TempDir Path host) throws IOException {
        Path source = Files.createDirectories(host.resolve("source"));
        Path copy = Files.createDirectories(host.resolve("copy"));
        String longName = "sub/" + "long name ".repeat(15);
        Files.createDirectories(source.resolve("sub/empty"));
        Files.writeString(source.resolve(longName), "text");
        Files.setPosixFilePermissions(source.resolve(longName), PosixFilePermissions.fromString("rwxr-x---"));
        Files.createSymbolicLink(source.resolve("link"), Path.of(longName));
        var large = new byte[700_001];
        new Random(1).nextBytes(large);
        Files.write(source.resolve("large"), large);
        byte[] tar = CommandResult.of("tar", "-cC", source.toString(), ".")
                .succeeded()
                .stdoutBytes();

        api.put(route("/archive", "made"), tar).expect(204);
        byte[] back = api.get(route("/archive", "made")).expect(200).bytes();

        assertThat(read("made/link")).isEqualTo("text");
        CommandResult.of(new ProcessBuilder("tar", "-xC", copy.toString()), back, Deadlines.STEP)
                .succeeded();
        CommandResult.of("diff", "-r", "--no-dereference", source.toString(), copy.toString())
                .succeeded();
        assertThat(Files.getPosixFilePermissions(copy.resolve(longName)))
                .isEqualTo(PosixFilePermissions.fromString("rwxr-x---"));
    }

    @Test
    void archiveThatIsNoTarIsRefused() {
        api.put(route("/archive", "made"), "no tar ".repeat(500).getBytes(UTF_8))
                .problem(400, "invalid_request");
    }

    private String route(String action, String name) {
        return sandbox.path("/files" + action + "?path=" + escape(folder + "/" + name));
    }

    private void write(String name, String text) {
        api.put(route("", name), text.getBytes(UTF_8)).expect(200);
    }

    private String read(String name) {
        return api.get(route("", name)).expect(200).text();
    }
}
