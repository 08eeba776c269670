package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Calls a lab server's native API, and follows it across restarts. Paths are relative to {@code /api/v1}. A body is
 * a string of JSON, sent as it is, or a map to be written as JSON.
 */
public final class LabClient {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    private final LabServer server;

    private final Supplier<String> key;
    private final Supplier<URI> url;

    LabClient(LabServer server) {
        this(server, server::key, server::url);
    }

    private LabClient(LabServer server, Supplier<String> key, Supplier<URI> url) {
        this.url = url;
        this.server = server;
        this.key = key;
    }

    /** The same server, called with another key. */
    public LabClient withKey(String otherKey) {
        return new LabClient(server, () -> otherKey, url);
    }

    /** The same server, called directly and not through another host of its fleet. */
    public LabClient direct() {
        return new LabClient(server, key, server::ownUrl);
    }

    public String key() {
        return key.get();
    }

    /** An authenticated request to a path that isn't under {@code /api/v1}, such as E2B's or MCP's. */
    public HttpRequest.Builder requestAtRoot(String method, String path, Object body) {
        return request(method, "", body).uri(URI.create(url.get() + path));
    }

    public static JsonNode parse(String json) {
        try {
            return JSON.readTree(json);
        } catch (JsonProcessingException e) {
            throw new AssertionError("not JSON: " + json, e);
        }
    }

    public static String toJson(Object body) {
        return body instanceof String text ? text : JSON.valueToTree(body).toString();
    }

    /** Escapes a query parameter's value. */
    public static String escape(String value) {
        return URLEncoder.encode(value, UTF_8);
    }

    public HttpClient http() {
        return HTTP;
    }

    public URI uri(String path) {
        return URI.create(url.get() + "/api/v1" + path);
    }

    /** A request that carries the key. */
    public HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(uri(path)).header("Authorization", "Bearer " + key());
    }

    public HttpRequest.Builder request(String method, String path, Object body) {
        return request(path)
                .header("Content-Type", "application/json")
                .method(method, BodyPublishers.ofString(toJson(body)));
    }

    public Reply send(HttpRequest.Builder request) {
        return new Reply(send(request, BodyHandlers.ofByteArray()));
    }

    public <T> HttpResponse<T> send(HttpRequest.Builder request, BodyHandler<T> handler) {
        try {
            // A request's own timeout ends with the headers; this one covers the body too.
            return HTTP.sendAsync(request.build(), handler).get(Deadlines.BOOT.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            throw new UncheckedIOException(new IOException(request.build() + " failed", e.getCause()));
        } catch (TimeoutException e) {
            throw new AssertionError(request.build() + " got no answer\n" + server.threadDump(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError(e);
        }
    }

    public Reply get(String path) {
        return send(request(path));
    }

    public Reply post(String path) {
        return send(request(path).POST(BodyPublishers.noBody()));
    }

    public Reply post(String path, Object body) {
        return send(request("POST", path, body));
    }

    public Reply patch(String path, Object body) {
        return send(request("PATCH", path, body));
    }

    public Reply putJson(String path, Object body) {
        return send(request("PUT", path, body));
    }

    public Reply put(String path, byte[] content) {
        return send(request(path).PUT(BodyPublishers.ofByteArray(content)));
    }

    public Reply delete(String path) {
        return send(request(path).DELETE());
    }

    public LabSandbox create() {
        return create(Map.of());
    }

    public LabSandbox create(Object body) {
        return sandbox(post("/sandboxes", body).expect(201).json().path("id").asText());
    }

    /** The items of a list's first page. */
    public List<JsonNode> items(String path) {
        return get(path).expect(200).json().path("items").valueStream().toList();
    }

    /** The server's own metrics, by series. */
    public Map<String, Double> metrics() {
        return send(request("").uri(server.ownUrl().resolve("/metrics")))
                .expect(200)
                .text()
                .lines()
                .filter(line -> !line.startsWith("#"))
                .collect(Collectors.toMap(
                        line -> line.substring(0, line.lastIndexOf(' ')),
                        line -> Double.valueOf(line.substring(line.lastIndexOf(' ') + 1))));
    }

    /** A handle on a sandbox that was made in some other way. */
    public LabSandbox sandbox(String id) {
        return new LabSandbox(this, id);
    }
}
