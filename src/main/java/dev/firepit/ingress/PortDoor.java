package dev.firepit.ingress;

import static dev.firepit.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.error.ErrorCode.PORT_CLOSED;
import static dev.firepit.error.ErrorCode.RATE_LIMITED;
import static dev.firepit.error.ErrorCode.SANDBOX_NOT_FOUND;
import static dev.firepit.error.ErrorCode.WRONG_STATE;

import dev.firepit.error.FirepitException;
import dev.firepit.guest.GuestPort;
import dev.firepit.host.Json;
import dev.firepit.peer.Forwarding;
import dev.firepit.sandbox.Access;
import dev.firepit.sandbox.Ingress;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.secret.Tokens;
import dev.firepit.web.Bearer;
import dev.firepit.web.Domain;
import dev.firepit.web.Door;
import dev.firepit.web.Exchange;
import dev.firepit.web.Failures;
import dev.firepit.web.Guard;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Admits requests for a sandbox's ports. Its errors have E2B's shape, since those clients read them. */
@Singleton
public final class PortDoor implements Door {
    static final List<String> TOKEN_HEADERS = List.of("Firepit-Port-Token", "E2B-Traffic-Access-Token");

    private final Domain domain;
    private final Sandboxes sandboxes;
    private final Tokens tokens;
    private final Guard guard;
    private final Forwarding forwarding;

    PortDoor(Domain domain, Sandboxes sandboxes, Tokens tokens, Guard guard, Forwarding forwarding) {
        this.forwarding = forwarding;
        this.domain = domain;
        this.sandboxes = sandboxes;
        this.tokens = tokens;
        this.guard = guard;
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return domain.target(request)
                .filter(target -> target.port() != Domain.AGENT_PORT && target.port() != Domain.INTERPRETER_PORT)
                .isPresent();
    }

    @Override
    public void serve(Exchange exchange) {
        Domain.Target target = domain.target(exchange.request()).orElseThrow();
        try {
            forwarding.atOwner(exchange, target.sandbox(), () -> serveHere(exchange, target));
        } catch (RuntimeException | Error e) {
            refuse(exchange, Failures.explain(e));
        }
    }

    private void serveHere(Exchange exchange, Domain.Target target) {
        SandboxId id = sandboxes.locate(target.sandbox());
        Ingress ingress = sandboxes.get(id).ingress();
        if (!ingress.open() && !hasToken(exchange.request(), id)) {
            refuse(
                    exchange,
                    target,
                    403,
                    "The sandbox's ports are private; send its token in " + String.join(" or ", TOKEN_HEADERS));
            return;
        }
        guard.admitVisitor(exchange, id.tenant());
        try (Access access = sandboxes.open(id);
                GuestPort port = access.guest().connect(target.port())) {
            if (ingress.httpsPorts().contains(target.port())) {
                port.startTls();
            }
            new PortRelay(exchange, port, target.byHost())
                    .run(GuestRequest.of(
                            exchange.request(), ingress.hostHeaderFor(target.port()), text -> isOurs(text, id)));
        } catch (IOException e) {
            refuse(exchange, target, 502, "The sandbox's server gave no valid HTTP reply");
        }
    }

    @Override
    public void refuse(Exchange exchange, FirepitException failure) {
        Domain.Target target = domain.target(exchange.request()).orElseThrow();
        switch (failure.code()) {
            case SANDBOX_NOT_FOUND -> refuse(exchange, target, 502, "The sandbox was not found");
            case PORT_CLOSED -> refuse(exchange, target, 502, "The sandbox is running but port is not open");
            case WRONG_STATE -> refuse(exchange, target, 502, "The sandbox is not running");
            case RATE_LIMITED -> {
                exchange.refusing(failure);
                refuse(exchange, target, 429, "The sandbox has too many requests");
            }
            case HOST_UNREACHABLE, HOST_FENCED, SANDBOX_MOVED, CATALOG_UNAVAILABLE, BUCKET_UNAVAILABLE -> {
                exchange.refusing(failure);
                refuse(
                        exchange,
                        target,
                        503,
                        "The sandbox can't be reached for now (%s)"
                                .formatted(failure.code().wireName()));
            }
            case INVALID_REQUEST -> refuse(exchange, target, 400, failure.getMessage());
            // Anyone may be asking, so the cause stays in the log.
            default -> refuse(exchange, target, 502, "The sandbox didn't answer");
        }
    }

    /** Whether it has the token for the sandbox's ports. */
    public boolean hasToken(HttpServerRequest request, SandboxId id) {
        return TOKEN_HEADERS.stream()
                .anyMatch(name -> tokens.accepts(Tokens.Use.PORTS, id.value(), request.getHeader(name)));
    }

    /** Whether a header's value is a credential for this server, under whatever name. */
    private boolean isOurs(String value, SandboxId id) {
        String bare = value.replaceFirst("(?i)^bearer +", "").strip();
        return guard.isKey(bare)
                || Bearer.inProtocols(value).filter(guard::isKey).isPresent()
                || tokens.accepts(Tokens.Use.ACCESS, id.value(), bare);
    }

    private static void refuse(Exchange exchange, Domain.Target target, int status, String message) {
        var body = Map.of("code", status, "message", message, "sandboxId", target.sandbox(), "port", target.port());
        exchange.send(status, "application/json", Json.bytes(body));
    }
}
