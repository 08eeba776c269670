package dev.firepit.build.oci;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Registries;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Builds through a mirror on a private address, which the operator hasn't opened. The mirror asks for a password, notes
 * every one that it is given, and serves the images of the lab's registry under {@code /hub}.
 */
@ExtendWith(Lab.class)
@Tag("heavy")
class RegistryMirrorIT {
    private static final String SETTING = "FIREPIT_TEMPLATE_REGISTRY_MIRRORS";
    private static final String OPERATOR = "operator:mirror-secret";

    /** No such registry exists, so only the mirror can have its images. */
    private static final String GONE = "gone.test";

    private static final List<String> PATHS = new CopyOnWriteArrayList<>();
    private static final List<String> LOGINS = new CopyOnWriteArrayList<>();

    private static HttpClient http;
    private static HttpServer mirror;
    private static String mirrorHost;
    private static LabServer server;
    private static String image;

    @BeforeAll
    static void start(Internet internet) throws IOException {
        image = internet.registries().push("mirrored", LabImage.busybox());
        http = HttpClient.newBuilder()
                .proxy(HttpClient.Builder.NO_PROXY)
                .version(HttpClient.Version.HTTP_1_1)
                .build();
        mirror = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        mirror.createContext("/", RegistryMirrorIT::serve);
        mirror.start();
        mirrorHost = "loop.test:" + mirror.getAddress().getPort();
        String url = "http://" + OPERATOR + "@" + mirrorHost;
        server = internet.server();
        server.set(
                SETTING,
                String.join(
                        ";",
                        GONE + "=" + url + "/hub",
                        Registries.BASIC + "=" + url + "/empty",
                        Registries.OPEN + "=" + url + "/limited"));
        server.restart();
    }

    @AfterAll
    static void stop() {
        mirror.stop(0);
        http.close();
        server.set(SETTING, "");
        server.restart();
    }

    @BeforeEach
    void forget() {
        PATHS.clear();
        LOGINS.clear();
    }

    private static void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            String path = exchange.getRequestURI().getPath();
            String header = exchange.getRequestHeaders().getFirst("Authorization");
            PATHS.add(path);
            if (header == null) {
                exchange.getResponseHeaders().add("WWW-Authenticate", "Basic realm=\"mirror\"");
                exchange.sendResponseHeaders(401, -1);
                return;
            }
            LOGINS.add(new String(Base64.getDecoder().decode(header.replace("Basic ", "")), UTF_8));
            if (path.startsWith("/v2/limited/")) {
                exchange.getResponseHeaders().add("Retry-After", "0");
                exchange.sendResponseHeaders(429, -1);
                return;
            }
            var request = HttpRequest.newBuilder(
                            URI.create("http://" + Internet.SITE + ":5000" + path.replace("/v2/hub/", "/v2/")))
                    .header(
                            "Accept",
                            String.join(",", exchange.getRequestHeaders().getOrDefault("Accept", List.of("*/*"))));
            HttpResponse<byte[]> reply = http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
                    .join();
            reply.headers()
                    .firstValue("Content-Type")
                    .ifPresent(type -> exchange.getResponseHeaders().add("Content-Type", type));
            exchange.sendResponseHeaders(reply.statusCode(), reply.body().length);
            exchange.getResponseBody().write(reply.body());
        }
    }

    private static Map<String, String> login(String registry) {
        return Map.of("registry", registry, "username", Registries.USER, "password", Registries.PASSWORD);
    }

    /** Starts a build that has the tenant's login for these registries. */
    private static LabBuild build(String reference, String... registries) {
        var logins = Stream.of(registries).map(RegistryMirrorIT::login).toList();
        return LabBuild.start(server.api(), Map.of("template", "mirrored", "image", reference, "logins", logins));
    }

    @Test
    void theMirrorServesAnImageAndGetsOnlyTheOperatorsPassword() {
        LabBuild build = LabBuild.start(
                server.api(),
                Map.of(
                        "template",
                        "mirrored",
                        "image",
                        GONE + image,
                        "noCache",
                        true,
                        "logins",
                        List.of(login(Registries.BASIC), login(mirrorHost))));

        assertThat(build.awaitReady().log())
                .contains("asking the mirror " + mirrorHost, "layers of the image " + mirrorHost + "/hub/team/app")
                .doesNotContain("mirror-secret");
        assertThat(LOGINS).containsOnly(OPERATOR);
    }

    @Test
    void anImageWithALoginComesFromItsOwnRegistryAndTheMirrorHearsNothing() {
        assertThat(build(Registries.BASIC + image, Registries.BASIC)
                        .awaitReady()
                        .log())
                .doesNotContain("the mirror");
        assertThat(PATHS).isEmpty();
    }

    @Test
    @Tag("long")
    void aMirrorThatFailsGivesWayToTheRegistry() {
        assertThat(build("http://" + Registries.OPEN + image).awaitReady().log())
                .contains("going on without that mirror", "limit on pulls");

        LabBuild refused = build(Registries.BASIC + image);

        assertThat(refused.awaitFailure()).contains(Registries.BASIC, "credentials are missing or wrong");
        assertThat(refused.log()).contains("/empty/team/app:mirrored doesn't exist");
    }

    @Test
    void aTenantCannotReachTheMirrorByItsOwnName() {
        assertThat(build("http://" + mirrorHost + "/hub" + image).awaitFailure())
                .contains("private address");
        assertThat(PATHS).isEmpty();
    }
}
