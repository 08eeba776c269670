package dev.firepit.http.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Reply;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How the native API refuses bad requests. */
@ExtendWith(Lab.class)
class RefusalsIT {
    private final LabServer server;
    private final LabSandbox sandbox;
    private final LabClient api;

    RefusalsIT(LabServer server, LabSandbox sandbox) {
        this.server = server;
        this.sandbox = sandbox;
        this.api = sandbox.api();
    }

    @Test
    void everyRouteButHealthNeedsTheKey() {
        var calls = new ArrayList<>(List.of(
                "GET /api/v1/openapi.json",
                "GET /api/v1/openapi",
                "GET /",
                "GET /q/none",
                "GET /health/../api/v1/sandboxes"));
        for (var path :
                api.get("/openapi.json").expect(200).json().path("paths").properties()) {
            String filled = path.getKey().replace("{id}", sandbox.id()).replaceAll("\\{\\w+}", "1");
            path.getValue()
                    .fieldNames()
                    .forEachRemaining(method -> calls.add(method.toUpperCase(Locale.ROOT) + " " + filled));
        }
        assertThat(calls.remove("GET /health")).isTrue();
        assertThat(calls).contains("DELETE /api/v1" + sandbox.path(""), "GET /api/v1" + sandbox.path("/pty"));

        for (String call : calls) {
            String[] parts = call.split(" ", 2);
            var request = HttpRequest.newBuilder(URI.create(server.url() + parts[1]))
                    .method(parts[0], BodyPublishers.noBody());
            Reply bare = api.send(request);
            bare.problem(401, "unauthorized");
            assertThat(bare.header("WWW-Authenticate")).isEqualTo("Bearer");
            api.send(request.header("Authorization", "Bearer " + server.key() + "0"))
                    .problem(401, "unauthorized");
        }
        api.send(HttpRequest.newBuilder(server.url().resolve("/health"))).expect(200);
    }

    @Test
    void openApiDocumentNamesTheFieldsThatRepliesHave() {
        JsonNode schemas = api.get("/openapi.json").json().path("components").path("schemas");
        JsonNode process = api.post(sandbox.path("/processes"), Map.of("argv", List.of("true")))
                .json();
        Map<String, JsonNode> replies = Map.of(
                "Sandbox", sandbox.get(),
                "Host", api.get("/hosts/" + sandbox.get().path("host").asText()).json(),
                "Process", process,
                "ExecResult", sandbox.exec(Map.of("argv", List.of("true"))),
                "FileInfo", api.get(sandbox.path("/files/stat?path=/etc")).json(),
                "Problem", api.get("/sandboxes?limit=0").json());

        replies.forEach((name, reply) -> {
            List<String> fields = reply.propertyStream().map(Map.Entry::getKey).toList();
            assertThat(schemas.path(name).path("properties").fieldNames())
                    .toIterable()
                    .as(name)
                    .containsAll(fields);
            assertThat(schemas.path(name).path("required"))
                    .as(name)
                    .isNotEmpty()
                    .extracting(JsonNode::asText)
                    .isSubsetOf(fields);
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"cpus": 1                   | 400 | invalid_request    |            | line 1
            {} {}                        | 400 | invalid_request    |            | one object
            []                           | 400 | invalid_request    |            | object
            null                         | 400 | invalid_request    |            | object
            {"cpus": 1, "cpus": 2}       | 400 | invalid_request    | cpus       | twice
            {"memory": 512}              | 400 | invalid_request    | memory     | memoryMib
            {"cpus": "1"}                | 400 | invalid_request    | cpus       | whole number
            {"cpus": 1.5}                | 400 | invalid_request    | cpus       | whole number
            {"cpus": 99999999999}        | 400 | invalid_request    | cpus       | range
            {"cpus": 0}                  | 400 | invalid_request    | cpus       | 1
            {"ttlSeconds": 0}            | 400 | invalid_request    | ttlSeconds | 1
            {"labels": {"a": 1}}         | 400 | invalid_request    | labels.a   | string
            {"env": {"A": null}}         | 400 | invalid_request    | env.A      | null
            {"env": {"A=B": "c"}}        | 400 | invalid_request    | env        | name
            {"template": "nosuch"}       | 404 | template_not_found | template   | nosuch
            {"memoryMib": 65536}         | 400 | size_beyond_host   | memoryMib  | MiB
            """)
    void badCreateIsRefused(String body, int status, String code, @Nullable String field, String hint) {
        assertNames(api.post("/sandboxes", body).problem(status, code), field, hint);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {}                                                 | invalid_request        | argv           | shell
            {"argv": []}                                       | invalid_request        | argv           | program
            {"argv": "ls -l"}                                  | invalid_request        | argv           | array
            {"argv": ["ls"], "shell": "ls"}                    | invalid_request        | shell          | argv
            {"argv": ["ls", null]}                             | invalid_request        | argv[1]        | null
            {"argv": ["ls", 1]}                                | invalid_request        | argv[1]        | string
            {"argv": ["ls", "a\\u0000b"]}                      | invalid_request        | argv[1]        | NUL
            {"shell": "echo \\ud83d"}                          | invalid_request        | shell          | surrogate
            {"shell": "ls", "openStdin": "true"}               | invalid_request        | openStdin      | true or false
            {"shell": "ls", "openStdin": true, "stdin": ""}    | invalid_request        | openStdin      | stdin
            {"shell": "ls", "timeoutSeconds": -1}              | invalid_request        | timeoutSeconds | 1
            {"shell": "ls", "pty": {"cols": 80}}               | invalid_request        | pty.rows       | missing
            {"shell": "ls", "pty": {"width": 80}}              | invalid_request        | pty.width      | cols
            {"shell": "ls", "user": "nosuch"}                  | unknown_user           | user           | nosuch
            {"argv": ["nosuch"]}                               | command_not_found      | argv           | nosuch
            {"argv": ["/etc/passwd"]}                          | command_not_executable | argv           | /etc/passwd
            """)
    void badCommandIsRefused(String body, String code, String field, String hint) {
        assertNames(api.post(sandbox.path("/exec"), body).problem(400, code), field, hint);
    }

    @Test
    void missingWorkingFolderIsNamed() {
        Reply reply = api.post(sandbox.path("/exec"), Map.of("shell", "ls", "cwd", "/nosuch"));

        assertThat(reply.status()).isBetween(400, 499);
        assertNames(reply.json(), "cwd", "/nosuch");
    }

    /** A path that starts with ~ is within the shared sandbox. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET    | /nosuch                           | 404 | route_not_found    |           | openapi.json
            PUT    | /sandboxes                        | 405 | method_not_allowed |           | PUT
            GET    | /sandboxes/nosuch                 | 404 | sandbox_not_found  |           | nosuch
            GET    | /sandboxes?labels=a=b             | 400 | invalid_request    | labels    | label
            GET    | /sandboxes?Limit=1                | 400 | invalid_request    | Limit     | limit
            GET    | /sandboxes?label=a                | 400 | invalid_request    | label     | key=value
            GET    | /sandboxes?limit=ten              | 400 | invalid_request    | limit     | number
            GET    | /sandboxes?limit=1&limit=2        | 400 | invalid_request    | limit     | twice
            GET    | /sandboxes?state=asleep           | 400 | invalid_request    | state     | running
            GET    | /sandboxes?cursor=%21%21          | 400 | invalid_request    | cursor    | next
            DELETE | /sandboxes                        | 400 | invalid_request    | label     | at least one
            GET    | ~/files                           | 400 | invalid_request    | path      | missing
            DELETE | ~/files?path=a;                   | 400 | invalid_request    |           | percent-encode
            GET    | ~/files?path=a%00b                | 400 | invalid_request    | path      | NUL
            GET    | ~/files?path=/nosuch              | 404 | file_not_found     | path      | /nosuch
            GET    | ~/files/archive?path=/nosuch      | 404 | file_not_found     | path      | /nosuch
            GET    | ~/files/watch?path=/nosuch        | 404 | file_not_found     | path      | /nosuch
            GET    | ~/files?path=a&user=nosuch        | 400 | unknown_user       | user      | nosuch
            PUT    | ~/files?path=a&mode=999           | 400 | invalid_request    | mode      | octal
            DELETE | ~/files?path=a&recursive=yes      | 400 | invalid_request    | recursive | true or false
            POST   | ~/files/move?path=a               | 400 | invalid_request    | to        | missing
            GET    | ~/processes/999999                | 404 | process_not_found  |           | 999999
            GET    | ~/processes/999999/output         | 404 | process_not_found  |           | 999999
            GET    | ~/processes/1/output?offset=-1    | 400 | invalid_request    | offset    | number
            POST   | ~/processes/1/signal              | 400 | invalid_request    | signal    | missing
            GET    | ~/pty                             | 400 | invalid_request    | Upgrade   | WebSocket
            """)
    void badUrlIsRefused(String method, String path, int status, String code, @Nullable String field, String hint) {
        var request = api.request(path.replace("~", sandbox.path(""))).method(method, BodyPublishers.noBody());

        assertNames(api.send(request).problem(status, code), field, hint);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/sandboxes?label=100%", "/sandboxes/%zz"})
    void malformedEscapeIsRefused(String path) throws IOException {
        try (var call = new RawCall(server, "GET", path)) {
            assertThat(call.head()).startsWith("HTTP/1.1 400");
        }
    }

    @Test
    void unknownSignalIsRefused() {
        Reply reply = api.post(sandbox.path("/processes/1/signal"), Map.of("signal", "SIGNAP"));

        assertNames(reply.problem(400, "invalid_request"), "signal", "SIGTERM");
    }

    @Test
    void jsonIsReadUnderCurlsDefaultTypeButNotUnderAnother() {
        var request = api.request("POST", sandbox.path("/exec"), Map.of("argv", List.of("echo", "100% a+b")));

        Reply asForm = api.send(request.setHeader("Content-Type", "application/x-www-form-urlencoded"));
        Reply asXml = api.send(request.setHeader("Content-Type", "application/xml"));

        assertThat(asForm.expect(200).json().path("stdout").asText()).isEqualTo("100% a+b\n");
        assertNames(asXml.problem(415, "unsupported_media_type"), "Content-Type", "application/json");
    }

    @Test
    void replyTypeThatTheRouteLacksIsRefused() {
        api.send(api.request("/sandboxes").header("Accept", "application/xml")).problem(406, "not_acceptable");
    }

    @Test
    void oversizedJsonIsRefused() {
        api.post(sandbox.path("/exec"), Map.of("shell", "cat", "stdin", "x".repeat(12 << 20)))
                .problem(413, "too_large");
    }

    private static void assertNames(JsonNode problem, @Nullable String field, String hint) {
        assertThat(problem.path("field").textValue()).as("%s", problem).isEqualTo(field);
        assertThat(problem.path("detail").asText()).contains(hint);
    }
}
