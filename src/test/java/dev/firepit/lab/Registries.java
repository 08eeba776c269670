package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.HostFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Three instances of Debian's {@code docker-registry} in the lab's internet. They serve the same images, each with
 * another kind of authentication.
 */
public final class Registries implements AutoCloseable {
    /** Without TLS or a login. */
    public static final String OPEN = "a.test:5000";

    public static final String BASIC = "b.test:5443";
    /** Its tokens come from another host. */
    public static final String TOKEN = "b.test:5444";

    public static final String USER = "lab";
    public static final String PASSWORD = "s3cret";

    private static final String BCRYPTED = "$2b$04$bYCDznVX93vSaI3.PGEoheRXVVGgurzE2VcSrYe3P2PijQvU47lSO";
    private static final String REPOSITORY = "team/app";
    private static final String UPLOADS = "http://" + Internet.SITE + ":5000/v2/" + REPOSITORY;

    private static final Map<String, String> TLS = Map.of("certificate", "site.pem", "key", "site.key");

    private final Path folder;
    private final long internetPid;
    private final List<Process> processes = new ArrayList<>();
    private final HttpClient http = HttpClient.newBuilder()
            .proxy(HttpClient.Builder.NO_PROXY)
            .version(HttpClient.Version.HTTP_1_1)
            .build();

    Registries(Path folder, long internetPid) {
        this.folder = folder;
        this.internetPid = internetPid;
        try {
            Files.writeString(folder.resolve("htpasswd"), USER + ":" + BCRYPTED + "\n");
            writeToken();
            start(5000, Map.of(), Map.of());
            start(5443, TLS, Map.of("htpasswd", Map.of("realm", "lab", "path", "htpasswd")));
            start(
                    5444,
                    TLS,
                    Map.of(
                            "token",
                            Map.of(
                                    "realm",
                                    "https://other.test:5001/token",
                                    "service",
                                    "lab",
                                    "issuer",
                                    "lab",
                                    "rootcertbundle",
                                    "signer.pem")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A file of the packages that {@code scripts/test} unpacks, or else this machine's own. */
    public static Path program(String path) {
        return Path.of(System.getenv().getOrDefault("FIREPIT_TEST_PROGRAMS", "/"), path);
    }

    /** Starts one more instance, with TLS and no login, and returns its name. Only one test may call this. */
    public String startPublic() throws IOException {
        start(5445, TLS, Map.of());
        return "b.test:5445";
    }

    private void start(int port, Map<String, ?> tls, Map<String, ?> auth) throws IOException {
        var config = new HashMap<String, Object>(Map.of(
                "version",
                "0.1",
                "storage",
                Map.of(
                        "filesystem",
                        Map.of("rootdirectory", folder.resolve("registry").toString())),
                "http",
                Map.of("addr", Internet.SITE + ":" + port, "tls", tls)));
        if (!auth.isEmpty()) {
            config.put("auth", auth);
        }
        Path file = Files.writeString(folder.resolve(port + ".yml"), LabClient.toJson(config));
        Path log = folder.resolve(port + ".log");
        Process process = new ProcessBuilder(
                        "nsenter",
                        "--net=/proc/" + internetPid + "/ns/net",
                        program("usr/bin/docker-registry").toString(),
                        "serve",
                        file.toString())
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        processes.add(process);
        Deadlines.eventually()
                .until(() -> !process.isAlive() || Files.readString(log).contains("listening on"));
        assertThat(process.isAlive()).as(Files.readString(log)).isTrue();
    }

    private void writeToken() throws IOException {
        String key = folder.resolve("signer.key").toString();
        Path certificate = folder.resolve("signer.pem");
        CommandResult.of(
                        "openssl",
                        "req",
                        "-x509",
                        "-newkey",
                        "rsa:2048",
                        "-nodes",
                        "-subj",
                        "/CN=signer",
                        "-keyout",
                        key,
                        "-out",
                        certificate.toString())
                .succeeded();
        var head = Map.of(
                "typ",
                "JWT",
                "alg",
                "RS256",
                "x5c",
                List.of(Files.readString(certificate).replaceAll("-----.*|\\n", "")));
        var claims = Map.of(
                "iss",
                "lab",
                "aud",
                "lab",
                "sub",
                USER,
                "nbf",
                0,
                "exp",
                Instant.now().plus(Duration.ofDays(1)).getEpochSecond(),
                "access",
                List.of(Map.of("type", "repository", "name", REPOSITORY, "actions", List.of("pull"))));
        String signed = encode(LabClient.toJson(head).getBytes(UTF_8)) + "."
                + encode(LabClient.toJson(claims).getBytes(UTF_8));
        CommandResult signature = CommandResult.of(
                        new ProcessBuilder("openssl", "dgst", "-sha256", "-sign", key),
                        signed.getBytes(UTF_8),
                        Deadlines.STEP)
                .succeeded();
        Files.writeString(folder.resolve("token"), signed + "." + encode(signature.stdoutBytes()));
    }

    private static String encode(byte[] bytes) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }

    /** Pushes an image, and returns the part of its reference that follows the registry's name. */
    public String push(String tag, LabImage image) {
        image.blobs().forEach(blob -> {
            String uploadUrl = send("POST", UPLOADS + "/blobs/uploads/", "application/octet-stream", new byte[0])
                    .expect(202)
                    .header("Location");
            send("PUT", uploadUrl + "&digest=" + LabImage.digest(blob), "application/octet-stream", blob)
                    .expect(201);
        });
        return putManifest(tag, LabImage.MANIFEST, image.manifest());
    }

    /** A tag for several platforms. */
    public String pushIndex(String tag, LabImage... images) {
        Stream.of(images).forEach(image -> push(LabImage.digest(image.manifest()), image));
        return putManifest(tag, LabImage.INDEX, LabImage.index(images));
    }

    private String putManifest(String tag, String type, byte[] content) {
        send("PUT", UPLOADS + "/manifests/" + tag, type, content).expect(201);
        return "/" + REPOSITORY + (tag.startsWith("sha256:") ? "@" : ":") + tag;
    }

    /** Where the registries keep a blob, for a test to damage. */
    public Path file(byte[] blob) {
        String hex = HostFiles.sha256(blob);
        return folder.resolve("registry/docker/registry/v2/blobs/sha256/%.2s/%s/data".formatted(hex, hex));
    }

    private Reply send(String method, String url, String type, byte[] body) {
        var request = HttpRequest.newBuilder(URI.create(url))
                .header("Content-Type", type)
                .method(method, BodyPublishers.ofByteArray(body));
        return new Reply(
                http.sendAsync(request.build(), BodyHandlers.ofByteArray()).join());
    }

    @Override
    public void close() {
        http.close();
        processes.forEach(process -> process.destroyForcibly().onExit().join());
    }
}
