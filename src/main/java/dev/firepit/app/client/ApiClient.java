package dev.firepit.app.client;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.SERVER_UNREACHABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.core.Authenticator;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.security.NoSuchAlgorithmException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/**
 * Blocking, thread-safe calls to one server. Routes are relative to {@code /api/v1}. A refusal is thrown with the
 * server's code and detail, and a lost connection as {@code SERVER_UNREACHABLE}.
 */
public final class ApiClient implements AutoCloseable {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);
    private static final int MAX_PROBLEM_BYTES = 64 * 1024;
    private static final String JSON = "application/json";
    private static final String EVENTS = "application/x-ndjson";

    /** The part that every page of a list has, whatever its items are. */
    @RegisterForReflection
    record PageCursor(@Nullable String next) {}

    private final URI url;
    private final String base;
    private final String authorization;
    private final HttpClient http;
    private final Optional<String> tenant;

    public ApiClient(URI url, String apiKey) {
        this(url, apiKey, Certificates::systemAuthorities);
    }

    /** {@code trusted} is called only if the server uses TLS. */
    public ApiClient(URI url, String apiKey, Supplier<List<X509Certificate>> trusted) {
        if (url.getHost() == null || !List.of("http", "https").contains(String.valueOf(url.getScheme()))) {
            throw new FirepitException(
                    BAD_SETTING,
                    "'%s' is no server address; set FIREPIT_URL to one such as http://127.0.0.1:7480".formatted(url));
        }
        if (!apiKey.matches("\\p{Print}*")) {
            throw new FirepitException(
                    BAD_SETTING, "the API key has characters that no key has; check FIREPIT_API_KEY");
        }
        this.url = url;
        this.base = url.toString().replaceAll("/+$", "") + "/api/v1";
        this.authorization = "Bearer " + apiKey;
        this.http = newHttpClient(url, trusted);
        this.tenant = Optional.empty();
    }

    private ApiClient(ApiClient other, String tenant) {
        url = other.url;
        base = other.base;
        authorization = other.authorization;
        http = other.http;
        this.tenant = Optional.of(tenant);
    }

    /** Returns a client that acts for that tenant, over the same connections. */
    public ApiClient actingFor(String name) {
        if (!name.matches("\\p{Graph}+")) {
            throw new FirepitException(BAD_SETTING, "'%s' is no tenant's name; check FIREPIT_TENANT".formatted(name));
        }
        return new ApiClient(this, name);
    }

    /** Fills each {@code %s} with a value, escaped so that it stays one path segment or one query value. */
    public static String route(String template, Object... values) {
        var escaped = new Object[values.length];
        for (int i = 0; i < values.length; i++) {
            escaped[i] = URLEncoder.encode(values[i].toString(), UTF_8).replace("+", "%20");
        }
        return template.formatted(escaped);
    }

    /** Whether the call failed before the server saw any of it, so that repeating it can't do anything twice. */
    public static boolean neverArrived(FirepitException failure) {
        return failure.getCause() instanceof ConnectException
                || failure.getCause() instanceof HttpConnectTimeoutException;
    }

    public <T> ApiReply<T> get(String route, Class<T> type) {
        return call(request(route).GET(), type);
    }

    /** Makes the cheapest request that the server answers. */
    public void requireHealth() {
        var _ = call(HttpRequest.newBuilder(url.resolve("/health")));
    }

    /** Forwards one MCP message. The answer is a missing node if the message was a notification. */
    public JsonNode mcp(JsonNode message) {
        return call(request("POST", "", message).uri(URI.create(base.replaceFirst("/api/v1$", "/mcp"))));
    }

    /** Every item of a paged list. */
    public <T> List<ApiReply<T>> getAll(String route, Class<T> itemType) {
        var items = new ArrayList<ApiReply<T>>();
        ApiReply<PageCursor> page = get(route, PageCursor.class);
        while (true) {
            items.addAll(page.items(itemType));
            String next = page.document().next();
            if (next == null) {
                return items;
            }
            page = get(route + (route.contains("?") ? "&" : "?") + route("cursor=%s", next), PageCursor.class);
        }
    }

    public <T> ApiReply<T> post(String route, RequestDocument body, Class<T> type) {
        return call(request("POST", route, body), type);
    }

    /** A POST whose reply, if it has one, isn't needed. */
    public void post(String route, RequestDocument body) {
        var _ = call(request("POST", route, body));
    }

    public <T> ApiReply<T> put(String route, RequestDocument body, Class<T> type) {
        return call(request("PUT", route, body), type);
    }

    /** A PATCH that doesn't depend on the document's current content. */
    public void patch(String route, RequestDocument body) {
        var _ = call(request("PATCH", route, body));
    }

    /**
     * A PATCH that was derived from {@code current}. If that has a version, the server refuses the patch once the
     * document has changed. The server replaces a nested object whole, so the fields of one that this version doesn't
     * know are sent back as they came.
     */
    public <T> ApiReply<T> patch(String route, ApiReply<T> current, RequestDocument body, Class<T> type) {
        JsonNode known = ClientJson.tree(current.document());
        JsonNode patch = ClientJson.tree(body);
        patch.forEachEntry((name, part) -> current.json().path(name).forEachEntry((field, value) -> {
            if (part instanceof ObjectNode nested && !known.path(name).has(field)) {
                nested.putIfAbsent(field, value);
            }
        }));
        return call(ifMatch(request("PATCH", route, patch), current.version()), type);
    }

    /** If a version is given, the server makes the change only while the document has that version. */
    public <T> ApiReply<T> changeIfMatch(
            String method, String route, RequestDocument body, Optional<String> version, Class<T> type) {
        return call(ifMatch(request(method, route, body), version), type);
    }

    public void delete(String route) {
        var _ = call(request(route).DELETE());
    }

    public <T> ApiReply<T> delete(String route, Class<T> type) {
        return call(request(route).DELETE(), type);
    }

    /** Sends raw bytes, with back-pressure. */
    public <T> ApiReply<T> upload(String method, String route, BodyPublisher content, Class<T> type) {
        return call(uploadRequest(method, route, content), type);
    }

    /** An upload whose reply, if it has one, isn't needed. */
    public void upload(String method, String route, BodyPublisher content) {
        var _ = call(uploadRequest(method, route, content));
    }

    /** The raw bytes of a reply as they arrive. The caller closes them. */
    public InputStream download(String route) {
        return send(request(route).GET());
    }

    public ExecEventReader getEvents(String route) {
        return events(request(route).GET());
    }

    public ExecEventReader postForEvents(String route, RequestDocument body) {
        return events(request("POST", route, body));
    }

    private ExecEventReader events(HttpRequest.Builder request) {
        // Every caller that follows a command reattaches after a broken connection, or else ends the command.
        return new ExecEventReader(
                send(request.headers("Accept", EVENTS, "Firepit-Reattach", "true")), this::unreachable);
    }

    WebSocket openSocket(String route, WebSocket.Listener listener) {
        try {
            WebSocket.Builder socket = http.newWebSocketBuilder().header("Authorization", authorization);
            tenant.ifPresent(name -> socket.header(Authenticator.TENANT_HEADER, name));
            return socket.buildAsync(URI.create(base.replaceFirst("^http", "ws") + route), listener)
                    .join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof WebSocketHandshakeException refusal) {
                var reply = refusal.getResponse();
                throw ResponseReader.refusal(
                        url, reply.statusCode(), String.valueOf(reply.body()).getBytes(UTF_8));
            }
            throw unreachable(e.getCause() instanceof IOException cause ? cause : new IOException(e));
        }
    }

    /** Aborts the calls under way. */
    @Override
    public void close() {
        http.shutdownNow();
    }

    FirepitException unreachable(IOException cause) {
        String message;
        if (cause instanceof ConnectException || cause instanceof HttpConnectTimeoutException) {
            message = isLoopback(url)
                    ? "no server answers at %s; start one with `%s`".formatted(url, Hint.command("serve"))
                    : "no server answers at %s; check FIREPIT_URL and the network".formatted(url);
        } else if (cause instanceof SSLException) {
            message = ("couldn't verify the server at %s;"
                            + " save what `firepit ca` prints there, and name that file in FIREPIT_CA_FILE")
                    .formatted(url);
        } else {
            message = "the connection to the server at %s failed (%s); check that it still runs, and try again"
                    .formatted(url, cause.getMessage());
        }
        return new FirepitException(SERVER_UNREACHABLE, message, cause);
    }

    private HttpRequest.Builder request(String route) {
        var request = HttpRequest.newBuilder(URI.create(base + route)).header("Authorization", authorization);
        tenant.ifPresent(name -> request.header(Authenticator.TENANT_HEADER, name));
        return request;
    }

    private HttpRequest.Builder request(String method, String route, Object body) {
        return request(route)
                .header("Content-Type", JSON)
                .method(method, BodyPublishers.ofString(ClientJson.text(body)));
    }

    private HttpRequest.Builder uploadRequest(String method, String route, BodyPublisher content) {
        return request(route).header("Content-Type", "application/octet-stream").method(method, content);
    }

    private static HttpRequest.Builder ifMatch(HttpRequest.Builder request, Optional<String> version) {
        version.ifPresent(tag -> request.header("If-Match", '"' + tag + '"'));
        return request;
    }

    private <T> ApiReply<T> call(HttpRequest.Builder request, Class<T> type) {
        HttpResponse<InputStream> reply = exchange(request);
        // A proxy that compresses the reply marks its tag as weak.
        Optional<String> version = reply.headers().firstValue("ETag").map(tag -> tag.replaceAll("^W/|\"", ""));
        JsonNode json = read(reply.body());
        return new ApiReply<>(ClientJson.bind(json, type), json, version);
    }

    /** Returns the reply's JSON, or a missing node if it has no body. */
    private JsonNode call(HttpRequest.Builder request) {
        return read(send(request));
    }

    private JsonNode read(InputStream reply) {
        try (reply) {
            return ClientJson.parse(reply.readAllBytes());
        } catch (JsonProcessingException e) {
            throw ResponseReader.notFirepit(url, "something that isn't JSON");
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    private InputStream send(HttpRequest.Builder request) {
        return exchange(request).body();
    }

    private HttpResponse<InputStream> exchange(HttpRequest.Builder request) {
        try {
            var reply = http.send(request.build(), BodyHandlers.ofInputStream());
            if (reply.statusCode() / 100 == 2) {
                return reply;
            }
            try (var problem = reply.body()) {
                throw ResponseReader.refusal(url, reply.statusCode(), problem.readNBytes(MAX_PROBLEM_BYTES));
            }
        } catch (IOException e) {
            throw unreachable(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw unreachable(new IOException("interrupted", e));
        }
    }

    private static HttpClient newHttpClient(URI url, Supplier<List<X509Certificate>> trusted) {
        var builder =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(CONNECT_TIMEOUT);
        if (isLoopback(url)) {
            builder.proxy(HttpClient.Builder.NO_PROXY);
        }
        if (url.getScheme().equals("http")) {
            // The default context reads the whole trust store, which every command would wait for.
            try {
                builder.sslContext(SSLContext.getInstance("TLS")).sslParameters(new SSLParameters());
            } catch (NoSuchAlgorithmException e) {
                throw new AssertionError("every JDK has TLS", e);
            }
        } else {
            builder.sslContext(Certificates.clientContext(trusted.get()));
        }
        return builder.build();
    }

    private static boolean isLoopback(URI url) {
        return url.getHost().matches("localhost|127(\\.\\d+){3}|\\[::1]");
    }
}
