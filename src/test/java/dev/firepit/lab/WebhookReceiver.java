package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;

/** A web server on the lab's own address, {@code own.test}, that records what webhooks send to it. */
public final class WebhookReceiver implements AutoCloseable {
    private static final String VERIFY = """
            import json, sys, standardwebhooks
            secret, requests = json.load(sys.stdin)
            for request in requests:
                standardwebhooks.Webhook(secret).verify(request["body"], request["headers"])
            """;

    /** A request, with its headers' names in lower case. */
    public record Received(String path, Map<String, String> headers, String body, Instant time, String from) {
        public JsonNode json() {
            return LabClient.parse(body);
        }

        public String type() {
            return json().path("type").asText();
        }
    }

    private final HttpServer server;
    private final List<Received> received = new CopyOnWriteArrayList<>();
    private final Map<String, CompletableFuture<Integer>> statuses = new ConcurrentHashMap<>();

    /** It takes the internet because that gives the lab its address and name. */
    public WebhookReceiver(Internet internet) {
        internet.takeEvents();
        try {
            server = HttpServer.create(new InetSocketAddress(Internet.HOST, 0), 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.createContext("/", this::serve);
        server.start();
    }

    private void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            String path = exchange.getRequestURI().getPath();
            var headers = new HashMap<String, String>();
            exchange.getRequestHeaders()
                    .forEach((name, values) -> headers.put(name.toLowerCase(Locale.ROOT), values.getFirst()));
            var status = statuses.getOrDefault(path, CompletableFuture.completedFuture(204));
            received.add(new Received(
                    path,
                    headers,
                    new String(exchange.getRequestBody().readAllBytes(), UTF_8),
                    Instant.now(),
                    exchange.getRemoteAddress().getAddress().getHostAddress()));
            exchange.getResponseHeaders().set("Location", url("/redirected"));
            exchange.sendResponseHeaders(status.join(), -1);
        }
    }

    private String authority() {
        return "own.test:" + server.getAddress().getPort();
    }

    public String url(String path) {
        return "http://" + authority() + path;
    }

    /** Makes a tenant whose operator has opened this private host to it. */
    public LabTenant newTenant(LabClient operator) {
        LabTenant tenant = LabTenant.make(operator);
        operator.patch("/tenants/" + tenant.name(), Map.of("privateHosts", List.of(authority())))
                .expect(200);
        return tenant;
    }

    /** Sets the status for a path, in place of 204, and answers the requests that are held there. */
    public void answer(String path, int status) {
        var earlier = statuses.put(path, CompletableFuture.completedFuture(status));
        if (earlier != null) {
            earlier.complete(status);
        }
    }

    /** Leaves the requests for a path without an answer. */
    public void hold(String path) {
        statuses.put(path, new CompletableFuture<>());
    }

    public List<Received> at(String path) {
        return received.stream().filter(request -> request.path.equals(path)).toList();
    }

    /** Waits until a path has had at least this many requests, and returns them all. */
    public List<Received> await(String path, int count) {
        return Deadlines.eventually().until(() -> at(path), requests -> requests.size() >= count);
    }

    /** Has PyPI's {@code standardwebhooks} verify the requests. */
    public static CommandResult verify(String secret, List<Received> requests) {
        var input = List.of(
                secret,
                requests.stream()
                        .map(request -> Map.of("body", request.body, "headers", request.headers))
                        .toList());
        return CommandResult.of(
                new ProcessBuilder(
                        Installed.path("FIREPIT_TEST_E2B") + "/current/bin/python", "-X", "utf8", "-c", VERIFY),
                LabClient.toJson(input).getBytes(UTF_8),
                Deadlines.STEP);
    }

    @Override
    public void close() {
        statuses.values().forEach(status -> status.complete(503));
        server.stop(0);
    }
}
