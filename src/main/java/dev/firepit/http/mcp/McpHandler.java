package dev.firepit.http.mcp;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.HttpRelay;
import dev.firepit.http.core.Problem;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.core.TargetHost;
import dev.firepit.tenant.Scope;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import io.quarkus.arc.WithCaching;
import io.vertx.core.http.HttpServerRequest;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Serves MCP's streamable HTTP transport. Each POST holds one message, and its response holds the reply. */
@Singleton
final class McpHandler implements ProtocolHandler {
    private static final int MAX_MIB = 8;

    private final SandboxDomain domain;
    private final Authenticator authenticator;
    /** Created on first use, so that a server without MCP clients never loads the library. */
    private final Instance<McpProtocol> protocol;

    McpHandler(SandboxDomain domain, Authenticator authenticator, @WithCaching Instance<McpProtocol> protocol) {
        this.domain = domain;
        this.authenticator = authenticator;
        this.protocol = protocol;
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return "/mcp".equals(request.path()) && domain.target(request).isEmpty();
    }

    /** The sandbox is named in the body, so {@link McpProtocol} forwards a call once it has read that. */
    @Override
    public Dispatch dispatch(HttpExchange exchange) {
        return new Dispatch(TargetHost.ANY_HOST, () -> serve(exchange));
    }

    private void serve(HttpExchange exchange) {
        authenticator.admit(exchange);
        authenticator.permit(exchange, "mcp", Scope.AGENT);
        check(exchange);
        Optional<JSONRPCResponse> answer = protocol.get().handle(exchange, read(exchange));
        // Does nothing if another host has answered.

        exchange.writer()
                .send(
                        answer.isPresent() ? 200 : 202,
                        "application/json",
                        answer.map(protocol.get()::write).orElse(new byte[0]));
    }

    private void check(HttpExchange exchange) {
        HttpServerRequest request = exchange.request();
        if (!request.method().name().equals("POST")) {
            exchange.response().putHeader("Allow", "POST");
            throw new FirepitException(
                    ErrorCode.METHOD_NOT_ALLOWED,
                    "/mcp takes POST alone; it keeps no session, and sends nothing unasked");
        }
        String origin = request.getHeader("Origin");
        if (origin != null && !origin.replaceFirst("^https?://", "").equalsIgnoreCase(HttpRelay.host(request))) {
            throw FirepitException.inField(ErrorCode.FORBIDDEN, "Origin", "another site's page may not call /mcp");
        }
        String version = request.getHeader("MCP-Protocol-Version");
        List<String> known = protocol.get().protocolVersions();
        if (version != null && !known.contains(version)) {
            throw FirepitException.invalid("MCP-Protocol-Version", "must be one of " + String.join(", ", known));
        }
    }

    private static byte[] read(HttpExchange exchange) {
        try {
            byte[] message = exchange.body().readWhole(exchange.body().stream(), MAX_MIB << 20);
            if (message.length > MAX_MIB << 20) {
                throw new FirepitException(
                        ErrorCode.TOO_LARGE, "a message may have %d MiB at most; send less".formatted(MAX_MIB));
            }
            return message;
        } catch (IOException e) {
            throw new FirepitException(ErrorCode.INVALID_REQUEST, "the body stopped before its end; send it again", e);
        }
    }

    @Override
    public void refuse(HttpExchange exchange, FirepitException failure) {
        Problem.send(exchange, failure);
    }
}
