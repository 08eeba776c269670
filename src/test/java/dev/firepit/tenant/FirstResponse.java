package dev.firepit.tenant;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.lab.LabClient;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.util.concurrent.CompletionException;

/** The first response of a route, whether it serves a document, a stream or a WebSocket. */
record FirstResponse(String call, int status, String text) {
    static FirstResponse of(LabClient api, String method, String path, String body) {
        var response = api.send(api.requestAtRoot(method, path, body), BodyHandlers.ofInputStream());
        boolean stream =
                response.headers().firstValue("Content-Type").orElse("").contains("ndjson");
        try (InputStream content = response.body()) {
            return new FirstResponse(
                    method + " " + path,
                    response.statusCode(),
                    stream ? "" : new String(content.readAllBytes(), UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static FirstResponse ofSocket(LabClient api, String path) {
        try {
            api.http()
                    .newWebSocketBuilder()
                    .header("Authorization", "Bearer " + api.key())
                    .buildAsync(URI.create("ws://" + api.uri("").getAuthority() + path), new WebSocket.Listener() {})
                    .join()
                    .abort();
            return new FirstResponse(path, 101, "");
        } catch (CompletionException e) {
            var refusal = ((WebSocketHandshakeException) e.getCause()).getResponse();
            return new FirstResponse(path, refusal.statusCode(), String.valueOf(refusal.body()));
        }
    }

    /** The status, and the code of a refusal. */
    String outcome() {
        return status < 400
                ? "ok"
                : status + " " + LabClient.parse(text).path("code").asText();
    }
}
