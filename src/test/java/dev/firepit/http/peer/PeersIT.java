package dev.firepit.http.peer;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.FleetServices;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.security.cert.CertificateException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer.OrderAnnotation;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.ExtendWith;

/** Two hosts on loopback. The front is drained, so the owner has every sandbox. */
@ExtendWith(Lab.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(OrderAnnotation.class)
@Tag("fleet")
@Tag("long")
class PeersIT {
    private FleetServices services;
    private LabServer owner;
    private LabServer front;
    private LabSandbox sandbox;

    @BeforeAll
    void start() {
        services = FleetServices.start("127.0.0.1");
        owner = LabServer.start(services.env("owner"));
        front = LabServer.start(services.env("front"));
        front.api().post("/hosts/front/drain").expect(200);
        sandbox = front.api().create();
    }

    @AfterAll
    void close() {
        try (var _ = services;
                var _ = owner;
                var _ = front) {
            // Closing is all.
        }
    }

    @Test
    void aCallIsAuditedOnceWithItsClientsAddressWhateverThatClaims() {
        try (var tenant = LabTenant.make(front.api())) {
            String made = LabClient.parse(curl(
                            "--interface",
                            "127.0.0.9",
                            "-H",
                            "Authorization: Bearer " + tenant.api().key(),
                            "-H",
                            "Firepit-Via: for=192.0.2.66;port=1;tls=true;hops=1;part=true",
                            "-d",
                            "{}",
                            front.api().uri("/sandboxes").toString()))
                    .path("id")
                    .asText();
            String request =
                    tenant.api().delete("/sandboxes/" + made).expect(204).header("Firepit-Request-Id");

            eventually()
                    .untilAsserted(() -> assertThat(tenant.api().items("/audit").stream()
                                    .filter(line -> line.path("path").asText().startsWith("/api/v1/sandboxes")))
                            .satisfiesExactly(
                                    delete -> assertThat(delete.path("id").asText())
                                            .isEqualTo(request),
                                    create -> {
                                        assertThat(create.path("address").asText())
                                                .isEqualTo("127.0.0.9");
                                        assertThat(create.at("/made/0").asText())
                                                .isEqualTo(made);
                                    }));
        }
    }

    @Test
    void urlsNameThePortAndSchemeThatTheClientUsed() {
        assertThat(front.api()
                        .get(sandbox.path("/ports/8000"))
                        .expect(200)
                        .json()
                        .path("url")
                        .asText())
                .isEqualTo("http://8000-%s.localhost:%d"
                        .formatted(sandbox.id(), front.url().getPort()));
    }

    @Test
    void filesGoBothWaysInHttp2OverTls() throws Exception {
        byte[] content = new byte[8 << 20];
        new Random(1).nextBytes(content);
        String url =
                "https://localhost:%d/api/v1%s".formatted(front.url().getPort(), sandbox.path("/files?path=/tmp/big"));
        var request = front.api().request("").uri(URI.create(url));
        try (var http = HttpClient.newBuilder()
                .sslContext(trusting())
                .proxy(HttpClient.Builder.NO_PROXY)
                .build()) {
            var unsized = HttpRequest.BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(content));
            assertThat(http.send(request.copy().PUT(unsized).build(), BodyHandlers.ofString())
                            .statusCode())
                    .isBetween(200, 204);
            var download = http.send(request.build(), BodyHandlers.ofByteArray());

            assertThat(download.version()).isEqualTo(HttpClient.Version.HTTP_2);
            assertThat(download.body()).isEqualTo(content);
        }
    }

    @Test
    void callsAboutManySandboxesAskTheirOwner() {
        LabSandbox first = front.api().create(Map.of("labels", Map.of("batch", "one")));
        LabSandbox second = front.api().create(Map.of("labels", Map.of("batch", "one")));

        String both = "/sandboxes/metrics?sandbox_ids=" + first.id() + "," + second.id();
        assertThat(front.api()
                        .send(front.api().requestAtRoot("GET", both, ""))
                        .expect(200)
                        .json()
                        .path("sandboxes")
                        .fieldNames())
                .toIterable()
                .containsExactlyInAnyOrder(first.id(), second.id());
        assertThat(front.api()
                        .delete("/sandboxes?label=batch=one")
                        .expect(200)
                        .json()
                        .path("deleted"))
                .extracting(JsonNode::asText)
                .containsExactlyInAnyOrder(first.id(), second.id());
        owner.api().get(first.path("")).problem(404, "sandbox_not_found");
    }

    @Test
    void theHostsNameIsRefusedToAClientWithoutTheirCertificate() throws Exception {
        try (var socket = (SSLSocket) trusting()
                .getSocketFactory()
                .createSocket(InetAddress.getLoopbackAddress(), owner.url().getPort())) {
            var parameters = socket.getSSLParameters();
            parameters.setServerNames(List.of(new SNIHostName(Certificates.PEER_NAME)));
            socket.setSSLParameters(parameters);
            socket.setSoTimeout((int) Deadlines.STEP.toMillis());

            assertThatThrownBy(() -> {
                        socket.getOutputStream().write("GET /health HTTP/1.1\r\nHost: x\r\n\r\n".getBytes(UTF_8));
                        var _ = socket.getInputStream().read();
                    })
                    .isInstanceOf(IOException.class)
                    .isNotInstanceOf(SocketTimeoutException.class);
        }
    }

    @Test
    void aPortThatIsWidenedForTheFleetRefusesOtherOutsiders() {
        List<String> addresses = List.of("192.0.2.201", "192.0.2.202");
        addresses.forEach(address -> CommandResult.of("ip", "address", "add", address + "/32", "dev", "lo")
                .succeeded());
        try {
            String url = "http://%s:%d/health"
                    .formatted(addresses.getLast(), owner.url().getPort());

            assertThat(curl("--interface", addresses.getFirst(), url)).contains("forbidden", "FIREPIT_LISTEN");
        } finally {
            addresses.forEach(address -> CommandResult.of("ip", "address", "delete", address + "/32", "dev", "lo")
                    .succeeded());
        }
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void eachProtocolReportsAnUnreachableOwnerInItsOwnFormat() {
        LabClient api = front.api();
        owner.kill();

        api.get(sandbox.path("/processes")).problem(503, "host_unreachable");
        api.delete("/sandboxes/none").problem(404, "sandbox_not_found");
        var calls = new ArrayList<>(List.of(api.requestAtRoot("GET", "/sandboxes/" + sandbox.id(), "")));
        for (String port : List.of("49983", "49999", "8000")) {
            calls.add(api.requestAtRoot("GET", "/health", "")
                    .header("E2b-Sandbox-Id", sandbox.id())
                    .header("E2b-Sandbox-Port", port));
        }
        for (HttpRequest.Builder call : calls) {
            Reply reply = api.send(call).expect(503);
            assertThat(reply.json().path("code").asInt()).as("%s", reply).isEqualTo(503);
            assertThat(reply.header("Retry-After")).as("%s", reply).isNotEmpty();
        }

        owner.restart();
        assertThat(sandbox.run("echo", "back")).contains("back");
    }

    private SSLContext trusting() throws CertificateException {
        String authority =
                front.api().get("/server").expect(200).json().path("authority").asText();
        return Certificates.clientContext(Certificates.read(authority.getBytes(UTF_8)));
    }

    private static String curl(String... arguments) {
        var command = new ArrayList<>(List.of("curl", "-sS", "--noproxy", "*"));
        command.addAll(List.of(arguments));
        return CommandResult.of(command.toArray(String[]::new)).succeeded().stdout();
    }
}
