package dev.firepit.app.cli.integration;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.base.host.StoredJson;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import picocli.CommandLine.Command;

/**
 * The {@code firepit mcp} command. The server keeps no MCP session, so each line of input becomes one call to it, and
 * each answer one line of output.
 */
@Command(name = "mcp", description = "Speaks MCP on standard input and output, for an agent's client to start.")
public final class McpCommand implements Runnable {
    private static final int PARSE_ERROR = -32700;
    private static final int INTERNAL_ERROR = -32603;

    private final Map<JsonNode, Future<?>> pendingCalls = new ConcurrentHashMap<>();

    @Override
    public void run() {
        // If there is no key or no server, fail at once, so that the MCP client shows the error.
        ServerConnection.findOrStartForAgent().close();
        try (var calls = Executors.newVirtualThreadPerTaskExecutor();
                var input = new BufferedReader(new InputStreamReader(StandardStreams.input(), UTF_8))) {
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                if (!line.isBlank()) {
                    parse(line).ifPresent(message -> dispatch(message, calls));
                }
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("read the standard input", e);
        }
    }

    private Optional<JsonNode> parse(String line) {
        try {
            return Optional.of(StoredJson.MAPPER.readTree(line));
        } catch (IOException e) {
            print(error(NullNode.instance, PARSE_ERROR, "each line must be one JSON-RPC message"));
            return Optional.empty();
        }
    }

    private void dispatch(JsonNode message, ExecutorService calls) {
        pendingCalls.values().removeIf(Future::isDone);
        if (message.path("method").asText().equals("notifications/cancelled")) {
            Optional.ofNullable(pendingCalls.remove(message.at("/params/requestId")))
                    .ifPresent(call -> call.cancel(true));
        } else {
            pendingCalls.put(message.path("id"), calls.submit(() -> forward(message)));
        }
    }

    /** Finds the server anew, since a client may stay open for longer than an idle server does. */
    private void forward(JsonNode message) {
        JsonNode answer;
        try (var server = ServerConnection.findOrStartForAgent()) {
            answer = server.atMostOnce(api -> api.mcp(message));
        } catch (FirepitException e) {
            if (message.isObject() && !message.has("id")) {
                return;
            }
            answer = error(message.has("id") ? message.path("id") : NullNode.instance, INTERNAL_ERROR, e.getMessage());
        }
        if (!answer.isMissingNode() && !Thread.currentThread().isInterrupted()) {
            print(answer);
        }
    }

    private static JsonNode error(JsonNode id, int code, String message) {
        ObjectNode answer =
                JsonNodeFactory.instance.objectNode().put("jsonrpc", "2.0").set("id", id);
        answer.putObject("error").put("code", code).put("message", message);
        return answer;
    }

    private synchronized void print(JsonNode answer) {
        Printer.line(new String(StoredJson.bytes(answer), UTF_8));
    }
}
