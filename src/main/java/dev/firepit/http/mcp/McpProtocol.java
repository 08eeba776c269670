package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ReleaseVersion;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.JsonLimits;
import dev.firepit.http.core.SandboxReferences;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.peer.ForwardedException;
import dev.firepit.http.peer.RequestForwarder;
import dev.firepit.sandbox.lifecycle.SandboxService;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.McpStatelessServerFeatures.SyncToolSpecification;
import io.modelcontextprotocol.server.McpStatelessServerHandler;
import io.modelcontextprotocol.spec.McpError;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse.JSONRPCError;
import io.modelcontextprotocol.spec.McpStatelessServerTransport;
import io.quarkus.runtime.annotations.RegisterForReflection;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Joins the MCP library's server to Firepit's tools. */
@Singleton
@RegisterForReflection(targets = McpSchema.class)
final class McpProtocol implements McpStatelessServerTransport {
    private static final String EXCHANGE = "exchange";
    private static final String INSTRUCTIONS = """
            Each sandbox is a Linux virtual machine of your own, which keeps its files and processes until you delete it. \
            Take a checkpoint before a risky step, and fork to try several approaches side by side. A sandbox reaches only \
            the hosts that the operator has allowed. If a request is refused, tell the user which host you need, \
            and for anything but HTTP or HTTPS also the port.""";

    private final ObjectMapper json = new ObjectMapper(JsonLimits.boundedJson());
    private final McpJsonMapper mapper = new JacksonMcpJsonMapper(json);
    private final SandboxService sandboxes;
    private final SandboxReferences references;
    private final RequestForwarder forwarder;
    private @Nullable McpStatelessServerHandler handler;

    McpProtocol(
            SandboxService sandboxes,
            SandboxReferences references,
            RequestForwarder forwarder,
            SandboxTools sandboxTools,
            StateTools stateTools) {
        this.sandboxes = sandboxes;
        this.references = references;
        this.forwarder = forwarder;
        McpServer.sync(this)
                .serverInfo("firepit", ReleaseVersion.version())
                .instructions(INSTRUCTIONS)
                .capabilities(
                        McpSchema.ServerCapabilities.builder().tools(false).build())
                .jsonMapper(mapper)
                // Each parameter checks its own argument, and no tool has a schema for its output.
                .validateToolInputs(false)
                .jsonSchemaValidator((_, _) -> {
                    throw new UnsupportedOperationException();
                })
                .immediateExecution(true)
                .tools(Stream.of(sandboxTools.all(), RunTools.all(), FileTools.all(), stateTools.all())
                        .flatMap(List::stream)
                        .map(tool -> new SyncToolSpecification(
                                tool.describe(),
                                (context, request) -> call(
                                        tool,
                                        (HttpExchange) requireNonNull(context.get(EXCHANGE)),
                                        requireNonNullElse(request.arguments(), Map.of()))))
                        .toList())
                .build();
    }

    /** Returns nothing for a notification or a response, which need no reply. */
    Optional<JSONRPCResponse> handle(HttpExchange exchange, byte[] message) {
        JSONRPCRequest request;
        try {
            if (!(McpSchema.deserializeJsonRpcMessage(mapper, new String(message, UTF_8))
                    instanceof JSONRPCRequest asked)) {
                return Optional.empty();
            }
            request = asked;
        } catch (IOException | RuntimeException e) {
            throw new FirepitException(
                    ErrorCode.INVALID_REQUEST, "the body must be one JSON-RPC 2.0 message, and no batch", e);
        }
        var context = McpTransportContext.create(Map.of(EXCHANGE, exchange));
        try {
            // The library would report missing params as a fault of its own.
            var whole = new JSONRPCRequest(
                    request.jsonrpc(), request.method(), request.id(), requireNonNullElse(request.params(), Map.of()));
            return requireNonNull(handler).handleRequest(context, whole).blockOptional();
        } catch (McpError e) {
            return Optional.of(JSONRPCResponse.error(request.id(), e.getJsonRpcError()));
        } catch (IllegalArgumentException | NullPointerException e) {
            var error =
                    new JSONRPCError(McpSchema.ErrorCodes.INVALID_PARAMS, "the params don't fit " + request.method());
            return Optional.of(JSONRPCResponse.error(request.id(), error));
        }
    }

    /** A failure is the tool's result, so that the model reads it. */
    private CallToolResult call(Tool tool, HttpExchange exchange, Map<String, Object> values) {
        var answer = new ToolResult();
        try {
            exchange.call().setOperation("mcp " + tool.name());
            var arguments = ToolArguments.check(tool.parameters(), values);
            var call = new ToolCall(exchange, sandboxes, references, arguments, answer);
            arguments
                    .text(ToolCall.SANDBOX)
                    .ifPresentOrElse(
                            sandbox -> forwarder.serveAt(
                                    exchange,
                                    new TargetHost.NamedSandboxOwner(exchange.tenant(), sandbox),
                                    () -> tool.action().accept(call)),
                            () -> tool.action().accept(call));
        } catch (ForwardedException e) {
            // Another host has sent the result, so this empty one is never sent.
        } catch (RuntimeException | Error e) {
            FirepitException failure = FailureTranslator.translate(e);
            answer.fail(failure.code().wireName() + ": " + failure.getMessage());
        }
        return answer.toMcp();
    }

    byte[] write(JSONRPCResponse answer) {
        try {
            return json.writeValueAsBytes(answer);
        } catch (IOException e) {
            throw new IllegalStateException("can't write an answer", e);
        }
    }

    @Override
    public void setMcpHandler(McpStatelessServerHandler created) {
        handler = created;
    }

    @Override
    public Mono<Void> closeGracefully() {
        return Mono.empty();
    }
}
