package dev.firepit.http.ingress;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.NodeTests;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Preview links, and ports that are made public one by one. */
@ExtendWith(Lab.class)
class PreviewLinksIT {
    private static final String AS_BROWSER = "Accept: text/html";

    @TempDir
    static Path folder;

    private static LabServer server;
    private static LabSandbox sandbox;

    private record Link(String id, String url) {
        static Link make(int ttlSeconds) {
            JsonNode made = sandbox.api()
                    .post(sandbox.path("/ports/8000/links"), Map.of("ttlSeconds", ttlSeconds))
                    .expect(201)
                    .json();
            return new Link(made.path("id").asText(), made.path("url").asText());
        }

        String origin() {
            return url.substring(0, url.indexOf("/?"));
        }

        String token() {
            return url.substring(url.indexOf('=') + 1);
        }

        String cookie() {
            return "Cookie: firepit-preview=" + token();
        }
    }

    @BeforeAll
    static void serve(LabServer shared) throws IOException {
        server = shared;
        sandbox = server.api().create();
        sandbox.start("python3", "-c", Files.readString(Internet.resource("guest/site.py")));
        eventually().until(() -> server.api().items(sandbox.path("/ports")).size() == 2);
        Files.writeString(
                folder.resolve("ca.pem"),
                server.api().get("/server").json().path("authority").asText());
    }

    @AfterAll
    static void delete() {
        sandbox.close();
    }

    /** The replies with their heads. */
    private static String curl(String... words) {
        Stream<String> curl =
                Stream.of("curl", "-sSi", "--cacert", folder.resolve("ca.pem").toString());
        return CommandResult.of(Stream.concat(curl, Stream.of(words)).toArray(String[]::new))
                .succeeded()
                .stdout();
    }

    @ParameterizedTest
    @CsvSource({"http, firepit-preview", "https, __Host-firepit-preview"})
    void aLinkBecomesACookieOfItsOwnHostAndNeitherReachesTheGuest(String scheme, String name) {
        Link link = Link.make(600);
        String url = link.url().replace("http:", scheme + ":").replace("/?", "/page?a=1&") + "&b=2";

        String[] replies = curl(url, "-L", "-e", url, "-b", "theirs=kept").split("\r\n\r\n", -1);
        assertThat(replies[0])
                .containsIgnoringCase("location: /page?a=1&b=2\r\n")
                .contains(name + "=" + link.token(), "HTTPOnly", "SameSite=Lax")
                .doesNotContain("Domain");
        String seen = curl(url, "-L", "-e", url, "-c", folder.resolve(scheme).toString(), "-b", "theirs=kept");
        assertThat(seen.substring(seen.indexOf('{')))
                .contains("\"cookie\": \"theirs=kept\"")
                .doesNotContain(link.token());
    }

    @Test
    void aLinkThatDoesNotFitGetsAPageThatSaysWhy() {
        Link link = Link.make(600);
        Link brief = Link.make(1);
        try (LabSandbox other = server.api().create()) {
            Map.of(
                            link.url().replace("8000-", "7000-"), "is for another port",
                            link.url().replace(sandbox.id(), other.id()), "is for another sandbox",
                            link.url().substring(0, link.url().length() - 1), "isn't valid",
                            link.origin(), "This port is private")
                    .forEach((url, why) -> assertThat(curl(url, "-H", AS_BROWSER))
                            .contains(" 403 ", "text/html", why)
                            .doesNotContainIgnoringCase("set-cookie"));
        }
        assertThat(curl(link.origin().replace("8000-", "7000-"), "-H", link.cookie()))
                .contains(" 403 ", "another port");
        eventually()
                .untilAsserted(
                        () -> assertThat(curl(brief.url(), "-H", AS_BROWSER)).contains("has expired"));
        assertThat(curl(brief.origin(), "-H", brief.cookie(), "-H", AS_BROWSER)).contains(" 403 ", "has expired");
        assertThat(server.api().items(sandbox.path("/links")).toString())
                .contains(link.id())
                .doesNotContain(brief.id(), link.token());
        assertThat(server.log()).doesNotContain(link.token());
        server.api()
                .post(sandbox.path("/ports/8000/links"), Map.of("ttlSeconds", 0))
                .problem(400, "invalid_request");
    }

    @Test
    void aLinkLeadsToNoOtherHostAndServesNoOtherSitesPage() {
        Link link = Link.make(600);
        assertThat(curl(link.url().replace("/?", "//a.test/?"))).containsIgnoringCase("location: /a.test/\r\n");
        assertThat(curl(
                        server.url() + "/",
                        "-H",
                        link.cookie(),
                        "-H",
                        "E2b-Sandbox-Id: " + sandbox.id(),
                        "-H",
                        "E2b-Sandbox-Port: 8000"))
                .contains(" 403 ");

        Map.of(
                        "Origin: " + link.origin(),
                        " 200 ",
                        "Origin: " + link.origin().replace("8000-", "5173-"),
                        " 200 ",
                        "Origin: " + link.origin().replace("8000-", "8000-x"),
                        " 403 ",
                        "Origin: null",
                        " 403 ",
                        "Sec-Fetch-Site: same-site",
                        " 403 ")
                .forEach((header, status) -> assertThat(curl(link.origin(), "-H", link.cookie(), "-H", header))
                        .as(header)
                        .startsWith("HTTP/1.1" + status));
    }

    @Test
    void aWebSocketEndsWhenItsLinkIsRevokedOrExpires() throws IOException {
        Link revoked = Link.make(600);
        try (Socket first = openWebSocket(revoked);
                Socket second =
                        openWebSocket(Link.make((int) Deadlines.seconds(3).toSeconds()))) {
            server.cli("preview", "revoke", sandbox.id(), revoked.id()).succeeded();
            for (Socket socket : List.of(first, second)) {
                // This would time out if the server left the socket open.
                assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                        .isIn("", "first|");
            }
        }
        assertThat(curl(revoked.origin(), "-H", revoked.cookie())).contains(" 403 ", "has been revoked");
        server.api().delete(sandbox.path("/links/" + revoked.id())).problem(404, "link_not_found");
    }

    private static Socket openWebSocket(Link link) throws IOException {
        var socket = new Socket(InetAddress.getLoopbackAddress(), server.url().getPort());
        socket.setSoTimeout((int) Deadlines.STEP.toMillis());
        String request = "GET / HTTP/1.1\r\nHost: %s\r\n%s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
                .formatted(URI.create(link.url()).getAuthority(), link.cookie());
        socket.getOutputStream().write(request.getBytes(UTF_8));
        assertThat(new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine())
                .startsWith("HTTP/1.1 101");
        return socket;
    }

    @Test
    void onePortIsMadePublicAndTheOthersStayPrivate() {
        server.cli("update", sandbox.id(), "--public-port", "8000").succeeded();
        try {
            List<JsonNode> ports = server.api().items(sandbox.path("/ports"));
            assertThat(ports)
                    .map(port -> port.path("port") + " " + port.path("public") + " "
                            + curl(port.path("url").asText()).substring(9, 12))
                    .containsExactly("7000 false 403", "8000 true 200");
        } finally {
            server.cli("update", sandbox.id(), "--private-port", "8000").succeeded();
        }
        assertThat(sandbox.get().has("ingress")).isFalse();
    }

    @Test
    @Tag("long")
    void anOperatorKeepsE2bsSandboxesPrivate() {
        try (var own = LabServer.start(Map.of("FIREPIT_POOL_MAX", "0", "FIREPIT_E2B_PRIVATE_PORTS", "true"))) {
            LabClient api = own.api();
            var wantsPublic = Map.of("network", Map.of("allowPublicTraffic", true));
            assertThat(api.send(api.requestAtRoot("POST", "/sandboxes", wantsPublic))
                            .expect(400)
                            .text())
                    .contains("the operator keeps ports private");

            JsonNode made = api.send(api.requestAtRoot("POST", "/sandboxes", Map.of("templateID", "base")))
                    .expect(201)
                    .json();
            try (LabSandbox created = api.sandbox(made.path("sandboxID").asText())) {
                String url =
                        api.get(created.path("/ports/8000")).json().path("url").asText();
                assertThat(curl(url)).contains(" 403 ");
                assertThat(curl(
                                url,
                                "-H",
                                "E2B-Traffic-Access-Token: "
                                        + made.path("trafficAccessToken").asText()))
                        .contains("port is not open");
            }
        }
    }

    @Test
    @Tag("long")
    void viteReloadsAPageThatTheConsoleOpened() {
        String programs = System.getenv("FIREPIT_TEST_GUEST_PROGRAMS");
        assumeTrue(programs != null, "scripts/test collects Vite");
        try (LabSandbox app = server.api().create(Map.of("memoryMib", 1024))) {
            CommandResult.of(
                            server.command("cp", programs + "/vite", app.id() + ":/tmp/app"),
                            new byte[0],
                            Deadlines.BOOT)
                    .succeeded();
            NodeTests.run(server, "previews.test.js", 1, Map.of("LAB_SANDBOX", app.id(), "LAB_PATIENCE", "300000"));
        }
    }
}
