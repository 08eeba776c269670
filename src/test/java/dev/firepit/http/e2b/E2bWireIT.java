package dev.firepit.http.e2b;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Reply;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What no client of E2B's would send. */
@ExtendWith(Lab.class)
class E2bWireIT {
    private final LabServer server;
    private final LabSandbox sandbox;
    private final String token;

    E2bWireIT(LabServer server, LabSandbox sandbox) {
        this.server = server;
        this.sandbox = sandbox;
        token = control("/v2/sandboxes/" + sandbox.id() + "/connect", "{}")
                .expect(200)
                .json()
                .path("envdAccessToken")
                .asText();
    }

    private Reply control(String path, String body) {
        return server.api()
                .send(HttpRequest.newBuilder(server.url().resolve(path))
                        .header("X-API-Key", server.key())
                        .POST(BodyPublishers.ofString(body)));
    }

    private Reply envd(String path, String body, String... headers) {
        return server.api()
                .send(HttpRequest.newBuilder(server.url().resolve(path))
                        .headers("E2b-Sandbox-Id", sandbox.id(), "E2b-Sandbox-Port", "49983", "X-Access-Token", token)
                        .headers(headers)
                        .POST(BodyPublishers.ofString(body, ISO_8859_1)));
    }

    @Test
    void connectingGivesANativeSandboxNoDeadline() {
        assertThat(sandbox.get().has("expiresAt")).isFalse();
    }

    @Test
    void aRepeatedCreateMakesOneSandboxWhichAStrangerCannotWake() {
        HttpRequest.Builder create = HttpRequest.newBuilder(server.url().resolve("/v2/sandboxes"))
                .headers(
                        "X-API-Key",
                        server.key(),
                        "Idempotency-Key",
                        UUID.randomUUID().toString())
                .POST(BodyPublishers.ofString("{\"autoPause\": true, \"autoResume\": {\"enabled\": true}}"));
        JsonNode made = server.api().send(create).expect(201).json();
        try (var sleeper = server.api().sandbox(made.path("sandboxID").asText())) {
            assertThat(server.api().send(create).json()).isEqualTo(made);
            sleeper.suspend();
            var health = HttpRequest.newBuilder(server.url().resolve("/health")).header("E2b-Sandbox-Id", sleeper.id());
            server.api().send(health).expect(502);
            server.api()
                    .send(health.header(
                            "X-Access-Token", made.path("envdAccessToken").asText()))
                    .expect(204);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "{}", "\0\0\0\0\11{}", "\1\0\0\0\2{}", "\0\177\377\377\377{}", "\0\0\0\0\2[]", "\0\0\0\0\2{}"
            })
    void aMalformedFrameGetsAFramedError(String frame) {
        Reply reply = envd("/process.Process/Start", frame, "Content-Type", "application/connect+json")
                .expect(200);
        var bytes = ByteBuffer.wrap(reply.bytes());
        assertThat(List.of((int) bytes.get(), bytes.getInt())).containsExactly(2, bytes.remaining());
        assertThat(LabClient.parse(UTF_8.decode(bytes).toString())
                        .at("/error/code")
                        .asText())
                .isEqualTo("invalid_argument");
    }

    @Test
    void aStreamEndsAtTheCallsDeadline() {
        Reply reply = envd(
                "/filesystem.Filesystem/WatchDir",
                "\0\0\0\0\17{\"path\":\"/opt\"}",
                "Content-Type",
                "application/connect+json",
                "Connect-Timeout-Ms",
                "300");
        assertThat(new String(reply.expect(200).bytes(), ISO_8859_1)).containsSubsequence("start", "deadline_exceeded");
    }

    @Test
    void anUploadThatIsCutShortLeavesNoFile() {
        String folder = sandbox.newFolder();
        String route = "/files?path=" + folder + "/file";
        String part = "--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n" + "x".repeat(200_000);
        String[] multipart = {"Content-Type", "multipart/form-data; boundary=b"};
        envd(route, part, multipart).expect(400);
        envd(route, "\37\213\10\0\0\0\0\0\0\3\1\11\0\366\377abc", "Content-Encoding", "gzip")
                .expect(400);
        assertThat(sandbox.run("ls", "-A", folder)).isEmpty();
        envd(route, part + "\r\n--b--\r\n", multipart).expect(200);
        assertThat(sandbox.download(folder + "/file")).hasSize(200_000);
    }

    @Test
    void aNameInAllowOutMayHavePorts(LabClient api) {
        String body = """
                {"network": {"allowOut": ["a.test", "a.test:22"], "denyOut": ["0.0.0.0/0"]}}""";
        String id =
                control("/sandboxes", body).expect(201).json().path("sandboxID").asText();
        try (LabSandbox made = api.sandbox(id)) {
            assertThat(made.get().at("/network/allow").toString()).isEqualTo("[\"a.test\",\"a.test:22\"]");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {                                           | the body isn't a JSON object
            {"timeout": "5"}                            | timeout: must be a whole number
            {"novelty": 1}                              | novelty: Firepit doesn't support
            {"network": {"allowOut": ["a.test"]}}       | network.allowOut: names restrict nothing
            {"network": {"allowOut": ["*:22"]}}         | network.allowOut: '*:22' must be a name
            {"network": {"denyOut": ["a.test"]}}        | network.denyOut: takes addresses
            {"network": {"rules": {"*": []}}}           | network.rules: '*' must be a name
            """)
    void aBadCreateIsRefusedByField(String body, String message) {
        JsonNode error = control("/sandboxes", body).expect(400).json();
        assertThat(error.path("code").asInt()).isEqualTo(400);
        assertThat(error.path("message").asText()).startsWith(message);
    }
}
