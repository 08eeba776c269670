package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** Reads an event stream as it arrives, and hangs up on one that outlasts the deadline. */
public final class EventReader implements AutoCloseable {
    private static final String NDJSON = "application/x-ndjson";

    private final InputStream body;
    private final BufferedReader lines;
    private final List<JsonNode> seen = new ArrayList<>();
    private volatile boolean closed;

    private EventReader(LabClient api, HttpRequest.Builder request) {
        var response = api.send(request.header("Accept", NDJSON), BodyHandlers.ofInputStream());
        assertThat(response.statusCode()).isEqualTo(200);
        assertThat(response.headers().firstValue("Content-Type")).contains(NDJSON);
        body = response.body();
        lines = new BufferedReader(new InputStreamReader(body, UTF_8));
        CompletableFuture.delayedExecutor(Deadlines.STEP.toMillis(), MILLISECONDS)
                .execute(this::close);
    }

    public static EventReader exec(LabSandbox sandbox, Object command) {
        return new EventReader(sandbox.api(), sandbox.api().request("POST", sandbox.path("/exec"), command));
    }

    public static EventReader get(LabSandbox sandbox, String suffix) {
        return new EventReader(sandbox.api(), sandbox.api().request(sandbox.path(suffix)));
    }

    public static EventReader get(LabClient api, String path) {
        return new EventReader(api, api.request(path));
    }

    public JsonNode until(Predicate<JsonNode> wanted) {
        try {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                JsonNode event = LabClient.parse(line);
                seen.add(event);
                if (wanted.test(event)) {
                    return event;
                }
            }
        } catch (IOException e) {
            throw new AssertionError("the stream broke after %.2000s".formatted(seen), e);
        }
        throw new AssertionError("the stream ended after %.2000s".formatted(seen));
    }

    public JsonNode until(String type) {
        return until(event -> event.path("type").asText().equals(type));
    }

    /** Waits for the server to end the stream or break it off. */
    public void untilEnd() {
        try {
            lines.transferTo(Writer.nullWriter());
        } catch (IOException e) {
            // A broken stream counts as ended.
        }
        assertThat(closed).as("the stream outlasted the deadline").isFalse();
    }

    public void untilPrinted(String channel, String text) {
        until(_ -> text(channel).contains(text));
    }

    public List<JsonNode> seen(String type) {
        return seen.stream()
                .filter(event -> event.path("type").asText().equals(type))
                .toList();
    }

    public byte[] bytes(String channel) {
        var bytes = new ByteArrayOutputStream();
        seen(channel)
                .forEach(event -> bytes.writeBytes(
                        Base64.getDecoder().decode(event.path("data").asText())));
        return bytes.toByteArray();
    }

    public String text(String channel) {
        return new String(bytes(channel), UTF_8);
    }

    @Override
    public void close() {
        closed = true;
        try {
            body.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
