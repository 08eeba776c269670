package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.OutputStream;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Runs one curl for each kind of stream from a sandbox, in each version of HTTP. All stay unfinished, so that a test
 * can cut them and check that each client notices.
 */
public final class OpenStreams implements AutoCloseable {
    /** The port of {@code guest/unfinished.py}. */
    public static final int PORT = 8100;

    /** Far larger than every buffer on its way, so that its download can't end while nobody reads it. */
    public static final String LARGE_FILE = "/tmp/large/file";

    private static final String START = "/process.Process/Start";

    private static final List<String> VERSIONS = List.of(
            "http --http1.0",
            "http --http1.1",
            "http --http2-prior-knowledge",
            "https --http1.0",
            "https --http1.1",
            "https --http2");

    /** Curl's exit codes for a short body, a failure to receive, an HTTP/2 error and an HTTP/2 stream error. */
    private static final List<Integer> BROKEN_TRANSFER_EXIT_CODES = List.of(18, 56, 16, 92);

    private final LabSandbox sandbox;
    private final List<String> credentials;
    private final Map<String, Process> clients = new LinkedHashMap<>();

    /** Prepares the sandbox, and opens no stream yet. The clients call whichever host the sandbox's handle does. */
    public OpenStreams(LabSandbox sandbox) throws IOException {
        this.sandbox = sandbox;
        sandbox.run("sh", "-c", "mkdir /tmp/large && truncate -s 2G " + LARGE_FILE);
        int pid = sandbox.start("python3", "-c", Files.readString(Internet.resource("guest/unfinished.py")));
        try (var output = EventReader.get(sandbox, "/processes/" + pid + "/output")) {
            output.untilPrinted("stdout", "listening");
        }
        LabClient api = sandbox.api();
        JsonNode connected = api.send(
                        HttpRequest.newBuilder(api.uri("").resolve("/v2/sandboxes/" + sandbox.id() + "/connect"))
                                .header("X-API-Key", api.key())
                                .POST(BodyPublishers.ofString("{}")))
                .expect(200)
                .json();
        JsonNode port = api.get(sandbox.path("/ports/" + PORT)).expect(200).json();
        credentials = List.of(
                "-HE2b-Sandbox-Id: " + sandbox.id(),
                "-HX-Access-Token: " + connected.path("envdAccessToken").asText(),
                "-HFirepit-Port-Token: " + port.path("token").asText());
    }

    /** Returns once each stream has delivered its first byte. */
    public void openAll() throws IOException {
        for (String route : List.of("/files?path=" + LARGE_FILE, "/files/archive?path=/tmp/large")) {
            open(
                    "/api/v1" + sandbox.path(route),
                    List.of("-HAuthorization: Bearer " + sandbox.api().key()),
                    "");
        }
        open("/files?path=" + LARGE_FILE, toPort(49983), "");
        String start = "{\"process\": {\"cmd\": \"sleep\", \"args\": [\"1000\"]}}";
        open(
                START,
                toPort(49983, "-HContent-Type: application/connect+json", "--data-binary", "@-"),
                "\0\0\0\0" + (char) start.length() + start);
        for (String framing : List.of("chunked", "sized", "unframed")) {
            openPort("/" + framing + "?hang");
        }
        awaitFirstBytes();
    }

    /** Asks {@code guest/unfinished.py} for that path, and doesn't wait. */
    public void openPort(String path) throws IOException {
        open(path, toPort(PORT), "");
    }

    private List<String> toPort(int port, String... more) {
        var options = new ArrayList<>(credentials);
        options.add("-HE2b-Sandbox-Port: " + port);
        options.addAll(List.of(more));
        return options;
    }

    private void open(String path, List<String> options, String body) throws IOException {
        for (String version : VERSIONS) {
            String[] words = version.split(" ", -1);
            String url = words[0] + "://" + sandbox.api().uri("").getAuthority() + path;
            var curl = new ArrayList<>(List.of("curl", "-sSNfk", "-m", "" + Deadlines.BOOT.toSeconds(), words[1], url));
            curl.addAll(options);
            Process client = new ProcessBuilder(curl).start();
            clients.put(version + " " + path, client);
            try (OutputStream input = client.getOutputStream()) {
                input.write(body.getBytes(ISO_8859_1));
            }
        }
    }

    private void awaitFirstBytes() throws IOException {
        for (var client : clients.entrySet()) {
            if (client.getValue().getInputStream().read() < 0) {
                throw new AssertionError("%s didn't begin: %s"
                        .formatted(
                                client.getKey(),
                                new String(client.getValue().getErrorStream().readAllBytes(), ISO_8859_1)));
            }
        }
    }

    /** Reads each stream to its end. Fails unless its client reports a broken transfer or gets Connect's error. */
    public void assertAllBroke() throws IOException, InterruptedException {
        var unnoticed = new ArrayList<String>();
        for (var entry : clients.entrySet()) {
            Process client = entry.getValue();
            String rest = new String(client.getInputStream().readAllBytes(), ISO_8859_1);
            assertThat(client.waitFor(Deadlines.STEP.toMillis(), MILLISECONDS)).isTrue();
            boolean hasConnectError =
                    entry.getKey().endsWith(START) && rest.contains("{\"error\":{\"code\":\"unavailable\"");
            if (!BROKEN_TRANSFER_EXIT_CODES.contains(client.exitValue()) && !hasConnectError) {
                unnoticed.add("%s gave %d after %d bytes".formatted(entry.getKey(), client.exitValue(), rest.length()));
            }
        }
        assertThat(clients).isNotEmpty();
        assertThat(unnoticed).isEmpty();
    }

    @Override
    public void close() {
        clients.values().forEach(Process::destroyForcibly);
    }
}
