package dev.firepit.mcp;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.tenant.Scope;
import dev.firepit.web.Domain;
import dev.firepit.web.Door;
import dev.firepit.web.Exchange;
import dev.firepit.web.Failures;
import dev.firepit.web.Guard;
import dev.firepit.web.Hop;
import dev.firepit.web.Problem;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import io.quarkus.arc.impl.LazyValue;
import io.vertx.core.http.HttpServerRequest;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** MCP's streamable HTTP: a POST holds one message, and its reply the answer. */
@Singleton
final class McpDoor implements Door {
    private static final int MOST_MIB = 8;

    private final Domain domain;
    private final Guard guard;
    /** Made late, so that a server without MCP's clients never loads the library. */
    private final LazyValue<Protocol> protocol;

    McpDoor(Domain domain, Guard guard, Instance<Protocol> protocol) {
        this.domain = domain;
        this.guard = guard;
        this.protocol = new LazyValue<>(protocol::get);
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return "/mcp".equals(request.path()) && domain.target(request).isEmpty();
    }

    @Override
    public void serve(Exchange exchange) {
        try {
            guard.admit(exchange);
            guard.permit(exchange, "mcp", Scope.AGENT);
            check(exchange);
            Optional<JSONRPCResponse> answer = protocol.get().answer(exchange, read(exchange));
            // Does nothing if another host has answered.

            exchange.send(
                    answer.isPresent() ? 200 : 202,
                    "application/json",
                    answer.map(protocol.get()::write).orElse(new byte[0]));
        } catch (RuntimeException | Error e) {
            refuse(exchange, Failures.explain(e));
        }
    }

    private void check(Exchange exchange) {
        HttpServerRequest request = exchange.request();
        if (!request.method().name().equals("POST")) {
            exchange.response().putHeader("Allow", "POST");
            throw new FirepitException(
                    ErrorCode.METHOD_NOT_ALLOWED,
                    "/mcp takes POST alone; it keeps no session, and sends nothing unasked");
        }
        String origin = request.getHeader("Origin");
        if (origin != null && !origin.replaceFirst("^https?://", "").equalsIgnoreCase(Hop.host(request))) {
            throw FirepitException.inField(ErrorCode.FORBIDDEN, "Origin", "another site's page may not call /mcp");
        }
        String version = request.getHeader("MCP-Protocol-Version");
        List<String> known = protocol.get().protocolVersions();
        if (version != null && !known.contains(version)) {
            throw FirepitException.invalid("MCP-Protocol-Version", "must be one of " + String.join(", ", known));
        }
    }

    private static byte[] read(Exchange exchange) {
        try {
            byte[] message = exchange.readWhole(exchange.upload(), MOST_MIB << 20);
            if (message.length > MOST_MIB << 20) {
                throw new FirepitException(
                        ErrorCode.TOO_LARGE, "a message may have %d MiB at most; send less".formatted(MOST_MIB));
            }
            return message;
        } catch (IOException e) {
            throw new FirepitException(ErrorCode.INVALID_REQUEST, "the body stopped before its end; send it again", e);
        }
    }

    @Override
    public void refuse(Exchange exchange, FirepitException failure) {
        Problem.send(exchange, failure);
    }
}
