package dev.firepit.app.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.app.server.RunningServer;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.http.api.process.ExecResult;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.function.Supplier;

/** A create from the pool and a shell command through E2B's routes, beside the same through the native ones. */
final class E2bBench implements Bench.Suite, AutoCloseable {
    private static final int COMMANDS = 3;
    private static final String START = """
            {"process": {"cmd": "/bin/bash", "args": ["-l", "-c", "true"]}, "stdin": false}""";

    private final RunningServer services;
    private final ApiClient api;
    private final BenchServer server;
    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();
    private final Samples e2bCreate;
    private final Samples nativeExec;
    private final Samples e2bExec;

    E2bBench(BenchServer server, BenchReport report, Samples pooled) {
        this.server = server;
        services = server.services();
        api = server.api();
        e2bCreate = report.add(
                "e2bCreateMs", "Create from the pool, by E2B's route, ms", BenchTarget.atMost(pooled, "native", 1.2));
        nativeExec = report.add("execMs", "A shell command, ms");
        e2bExec = report.add("e2bExecMs", "  by E2B's route, ms", BenchTarget.atMost(nativeExec, "native", 1.2));
    }

    @Override
    public void round() {
        server.setPoolSize(1);
        BenchServer.sleep(PoolBench.REST);
        JsonNode sandbox = e2bCreate.time(() -> StoredJson.ofColumn(
                send(
                        request("/v2/sandboxes", "{\"templateID\": \"base\"}".getBytes(UTF_8))
                                .header("X-API-Key", services.apiKey()),
                        "sandboxID"),
                JsonNode.class));
        server.setPoolSize(0);
        try (var created = new BenchSandbox(api, sandbox.path("sandboxID").asText())) {
            Supplier<ApiReply<ExecResult>> natively = () -> created.exec(SimpleRequests.shellCommand("true"));
            // The first command after a restore pays for cold pages.
            var _ = natively.get();
            byte[] json = START.getBytes(UTF_8);
            HttpRequest.Builder start = request(
                            "/process.Process/Start",
                            ByteBuffer.allocate(5 + json.length)
                                    .put((byte) 0)
                                    .putInt(json.length)
                                    .put(json)
                                    .array())
                    .header("Content-Type", "application/connect+json")
                    .header("E2b-Sandbox-Id", created.id())
                    .header("X-Access-Token", sandbox.path("envdAccessToken").asText());
            for (int i = 0; i < COMMANDS; i++) {
                nativeExec.time(natively);
                e2bExec.time(() -> send(start, "exit status 0"));
            }
        }
    }

    private HttpRequest.Builder request(String path, byte[] body) {
        return HttpRequest.newBuilder(services.url().resolve(path)).POST(HttpRequest.BodyPublishers.ofByteArray(body));
    }

    private String send(HttpRequest.Builder request, String expected) {
        try {
            String reply = http.send(request.build(), HttpResponse.BodyHandlers.ofString())
                    .body();
            if (!reply.contains(expected)) {
                throw new IOException("the answer was " + reply);
            }
            return reply;
        } catch (IOException e) {
            throw FirepitException.couldNot("measure E2B's routes", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new FirepitException(ErrorCode.INTERNAL, "the benchmark was interrupted", e);
        }
    }

    @Override
    public void close() {
        http.shutdownNow();
    }
}
