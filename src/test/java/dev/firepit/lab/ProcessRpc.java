package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A streaming call of E2B's {@code process.Process}, read frame by frame. */
public final class ProcessRpc implements AutoCloseable {
    private final DataInputStream frames;
    private final ByteArrayOutputStream stdout = new ByteArrayOutputStream();
    private boolean ended;

    public ProcessRpc(LabServer server, LabSandbox sandbox, String method, Object request) {
        String token = server.api()
                .send(HttpRequest.newBuilder(server.url().resolve("/v2/sandboxes/" + sandbox.id() + "/connect"))
                        .header("X-API-Key", server.key())
                        .POST(BodyPublishers.ofString("{}")))
                .expect(200)
                .json()
                .path("envdAccessToken")
                .asText();
        byte[] json = LabClient.toJson(request).getBytes(UTF_8);
        var frame = ByteBuffer.allocate(5 + json.length).putInt(1, json.length).put(5, json);
        var call = HttpRequest.newBuilder(server.url().resolve("/process.Process/" + method))
                .headers("E2b-Sandbox-Id", sandbox.id(), "E2b-Sandbox-Port", "49983", "X-Access-Token", token)
                .header("Content-Type", "application/connect+json")
                .POST(BodyPublishers.ofByteArray(frame.array()));
        frames = new DataInputStream(
                server.api().send(call, BodyHandlers.ofInputStream()).body());
        CompletableFuture.delayedExecutor(Deadlines.STEP.toMillis(), MILLISECONDS)
                .execute(this::close);
    }

    public static ProcessRpc connect(LabServer server, LabSandbox sandbox, int pid) {
        return new ProcessRpc(server, sandbox, "Connect", Map.of("process", Map.of("pid", pid)));
    }

    public JsonNode next() {
        try {
            ended = frames.readByte() != 0;
            JsonNode message = LabClient.parse(new String(frames.readNBytes(frames.readInt()), UTF_8));
            stdout.writeBytes(
                    Base64.getDecoder().decode(message.at("/event/data/stdout").asText()));
            return message;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Reads to the end, and returns the frame that says how the call went. */
    public JsonNode finish() {
        JsonNode last = next();
        while (!ended) {
            last = next();
        }
        return last;
    }

    public byte[] stdout() {
        return stdout.toByteArray();
    }

    @Override
    public void close() {
        try {
            frames.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
