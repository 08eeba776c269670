package dev.firepit.http.ingress;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.host.HostFiles;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reaching the servers inside a sandbox through its ports. */
@ExtendWith(Lab.class)
class PortsIT {
    @TempDir
    static Path folder;

    private static LabServer server;
    private static LabSandbox sandbox;
    private static String url;
    private static String token;

    @BeforeAll
    static void serve(LabServer shared) throws IOException {
        server = shared;
        sandbox = server.api().create(Map.of("policy", Map.of("wakeOnRequest", true)));
        int pid = sandbox.start("python3", "-c", Files.readString(Internet.resource("guest/site.py")));
        try (var output = EventReader.get(sandbox, "/processes/" + pid + "/output")) {
            output.untilPrinted("stdout", "listening");
        }
        JsonNode address = LabClient.parse(
                server.cli("url", "--json", sandbox.id(), "8000").succeeded().stdout());
        url = address.path("url").asText();
        token = "Firepit-Port-Token: " + address.path("token").asText();
        Files.writeString(folder.resolve("ca.pem"), server.cli("ca").succeeded().stdout());
    }

    @AfterAll
    static void delete() {
        sandbox.close();
    }

    /** The reply with its head. */
    private static String curl(String... words) {
        Stream<String> curl =
                Stream.of("curl", "-sSi", "--cacert", folder.resolve("ca.pem").toString());
        return CommandResult.of(Stream.concat(curl, Stream.of(words)).toArray(String[]::new))
                .succeeded()
                .stdout();
    }

    @Test
    void portsArePrivateUntilMadePublic() {
        assertThat(curl(url)).startsWith("HTTP/1.1 403");
        assertThat(curl(url, "-H", "Authorization: Bearer " + server.key())).startsWith("HTTP/1.1 403");
        assertThat(curl(url, "-H", token)).startsWith("HTTP/1.1 200").contains("Set-Cookie: a=b");
        try {
            server.api()
                    .patch(sandbox.path(""), "{\"ingress\": {\"hostHeader\": \"localhost:${PORT}\"}}")
                    .expect(200);
            server.cli("update", "--public", sandbox.id()).succeeded();
            assertThat(curl(url)).contains("\"host\": \"localhost:8000\"");
            assertThat(curl(url.replace("8000-", "8001-")))
                    .startsWith("HTTP/1.1 502")
                    .contains("port is not open");
            assertThat(curl(url.replace("8000-", "8000-x")))
                    .startsWith("HTTP/1.1 502")
                    .contains("was not found");
        } finally {
            server.api().patch(sandbox.path(""), "{\"ingress\": null}").expect(200);
        }
    }

    @Test
    void noCredentialOfOursReachesTheGuestAndItsPagesNeverHaveTheApisOrigin() {
        String asAPageSendsIt = HexFormat.of().formatHex(server.key().getBytes(UTF_8));
        String reply = curl(
                url + "/api/v1/sandboxes",
                "-H",
                "Sec-WebSocket-Protocol: chat, bearer." + asAPageSendsIt,
                "-H",
                token,
                "-H",
                "Authorization: Bearer " + server.key(),
                "-H",
                "X-API-Key: " + server.key(),
                "-H",
                "X-Mine: kept");
        assertThat(reply)
                .contains("\"x-mine\": \"kept\"")
                .doesNotContain(server.key(), asAPageSendsIt, token.substring(token.indexOf(' ') + 1));
        assertThat(curl(
                        server.url() + "/",
                        "-H",
                        token,
                        "-H",
                        "E2b-Sandbox-Id: " + sandbox.id(),
                        "-H",
                        "E2b-Sandbox-Port: 8000"))
                .startsWith("HTTP/1.1 200")
                .contains("Content-Security-Policy: sandbox", "Cache-Control: no-store")
                .doesNotContain("Set-Cookie");
    }

    @ParameterizedTest
    @CsvSource({"http,--http1.1,HTTP/1.1", "https,--http1.1,HTTP/1.1", "https,--http2,HTTP/2"})
    void aLargeBodyArrivesWholeWithOrWithoutTls(String scheme, String version, String statusLine) throws IOException {
        var content = new byte[3 << 20];
        new Random(1).nextBytes(content);
        Path file = Files.write(folder.resolve("body"), content);
        assertThat(curl(url.replace("http:", scheme + ":") + "/", version, "-H", token, "-T", file.toString()))
                .contains(statusLine + " 200")
                .endsWith(HostFiles.sha256(content));
    }

    @Test
    void aWebSocketWakesASuspendedSandboxAndCarriesBytesBothWays() throws IOException {
        sandbox.suspend();
        try (var socket =
                new Socket(InetAddress.getLoopbackAddress(), server.url().getPort())) {
            socket.setSoTimeout((int) Deadlines.STEP.toMillis());
            String request = "GET / HTTP/1.1\r\nHost: %s\r\n%s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
                    .formatted(URI.create(url).getAuthority(), token);
            socket.getOutputStream().write(request.getBytes(UTF_8));
            var heard = new StringBuilder();
            while (!heard.toString().endsWith("first|")) {
                heard.appendCodePoint(socket.getInputStream().read());
            }
            assertThat(heard.toString()).startsWith("HTTP/1.1 101");
            socket.getOutputStream().write("second\n".getBytes(UTF_8));
            assertThat(socket.getInputStream().readAllBytes()).asString().isEqualTo("second\n");
        }
    }

    @Test
    void forwardCarriesAnyTcpPortAndItsEnd() throws Exception {
        Process forward = server.command("forward", sandbox.id(), "0:7000").start();
        try (BufferedReader printed = forward.inputReader(UTF_8);
                var socket = new Socket(
                        InetAddress.getLoopbackAddress(),
                        Integer.parseInt(printed.readLine().replaceFirst(".*:(\\d+) -> 7000", "$1")))) {
            socket.setSoTimeout((int) Deadlines.STEP.toMillis());
            var content = new byte[2 << 20];
            new Random(2).nextBytes(content);
            var sending = new FutureTask<>(() -> {
                socket.getOutputStream().write(content);
                socket.shutdownOutput();
                return true;
            });
            Thread.startVirtualThread(sending);
            assertThat(socket.getInputStream().readNBytes(content.length)).isEqualTo(content);
            assertThat(socket.getInputStream().readAllBytes()).asString().isEqualTo("|end");
            assertThat(sending.get()).isTrue();
        } finally {
            forward.destroyForcibly().waitFor();
        }
    }

    @Test
    void aPortThatSpeaksTlsIsReachedOnceItIsListed() {
        sandbox.sh(
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout k -out c 2>&1");
        sandbox.start("openssl", "s_server", "-www", "-accept", "8443", "-key", "k", "-cert", "c");
        try {
            server.api()
                    .patch(sandbox.path(""), Map.of("ingress", Map.of("httpsPorts", List.of(8443))))
                    .expect(200);
            eventually()
                    .until(() ->
                            curl(url.replace("8000-", "8443-"), "-H", token).contains("s_server -www"));
        } finally {
            server.api().patch(sandbox.path(""), "{\"ingress\": null}").expect(200);
        }
    }

    @Test
    void theCommandLineTrustsTheServersOwnCaOnlyWhenTold() {
        ProcessBuilder ls = server.command("ls", "-q");
        ls.environment()
                .putAll(Map.of(
                        "FIREPIT_URL",
                        server.url().toString().replace("http:", "https:"),
                        "FIREPIT_API_KEY",
                        server.key()));
        assertThat(CommandResult.of(ls, new byte[0], Deadlines.STEP).stderr()).contains("FIREPIT_CA_FILE");
        ls.environment().put("FIREPIT_CA_FILE", folder.resolve("ca.pem").toString());
        assertThat(CommandResult.of(ls, new byte[0], Deadlines.STEP).succeeded().stdout())
                .contains(sandbox.id());
        String elsewhere = "a.test:" + server.url().getPort();
        CommandResult impostor = CommandResult.of(
                "curl",
                "-s",
                "--cacert",
                folder.resolve("ca.pem").toString(),
                "--resolve",
                elsewhere + ":127.0.0.1",
                "https://" + elsewhere);
        assertThat(impostor.exitCode())
                .as("curl's status for a wrong certificate")
                .isEqualTo(60);
    }
}
