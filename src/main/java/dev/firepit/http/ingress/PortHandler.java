package dev.firepit.http.ingress;

import static dev.firepit.base.error.ErrorCode.FORBIDDEN;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.PORT_CLOSED;
import static dev.firepit.base.error.ErrorCode.RATE_LIMITED;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.BearerToken;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.core.TargetHost;
import dev.firepit.sandbox.IngressConfig;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.vm.agent.GuestPort;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Admits requests for a sandbox's ports. Its errors are pages for a browser, and otherwise have E2B's shape. */
@Singleton
public final class PortHandler implements ProtocolHandler {
    static final List<String> TOKEN_HEADERS = List.of("Firepit-Port-Token", "E2B-Traffic-Access-Token");

    private final SandboxDomain domain;
    private final SandboxService sandboxes;
    private final SandboxTokens tokens;
    private final Authenticator authenticator;
    private final PreviewGate previews;

    PortHandler(
            SandboxDomain domain,
            SandboxService sandboxes,
            SandboxTokens tokens,
            Authenticator authenticator,
            PreviewGate previews) {
        this.previews = previews;
        this.domain = domain;
        this.sandboxes = sandboxes;
        this.tokens = tokens;
        this.authenticator = authenticator;
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return domain.target(request)
                .filter(target ->
                        target.port() != SandboxDomain.AGENT_PORT && target.port() != SandboxDomain.INTERPRETER_PORT)
                .isPresent();
    }

    @Override
    public Dispatch dispatch(HttpExchange exchange) {
        SandboxDomain.Target target = domain.target(exchange.request()).orElseThrow();
        return new Dispatch(new TargetHost.SandboxOwner(target.sandbox()), () -> serve(exchange, target));
    }

    private void serve(HttpExchange exchange, SandboxDomain.Target target) {
        SandboxId id = sandboxes.locate(target.sandbox());
        Optional<String> link = PreviewGate.linkIn(exchange.request());
        if (link.isPresent()) {
            previews.redeem(exchange, target, id, link.get());
            return;
        }
        IngressConfig ingress = sandboxes.get(id).ingress();
        if (!ingress.isPublic(target.port()) && !hasToken(exchange.request(), id)) {
            previews.admit(exchange, target, id);
        }
        authenticator.admitPortRequest(exchange, id.tenant());
        try (SandboxAccess access = sandboxes.open(id);
                GuestPort port = access.guest().connect(target.port())) {
            if (ingress.httpsPorts().contains(target.port())) {
                port.startTls();
            }
            new PortRelay(exchange, port, target.byHost())
                    .run(GuestRequest.of(
                            exchange.request(), ingress.hostHeaderFor(target.port()), text -> isCredential(text, id)));
        } catch (IOException e) {
            refuse(exchange, target, 502, "The sandbox's server gave no valid HTTP reply");
        }
    }

    @Override
    public void refuse(HttpExchange exchange, FirepitException failure) {
        SandboxDomain.Target target = domain.target(exchange.request()).orElseThrow();
        switch (failure.code()) {
            case SANDBOX_NOT_FOUND -> refuse(exchange, target, 502, "The sandbox was not found");
            case PORT_CLOSED -> refuse(exchange, target, 502, "The sandbox is running but port is not open");
            case WRONG_STATE -> refuse(exchange, target, 502, "The sandbox is not running");
            case RATE_LIMITED -> {
                exchange.recordRefusal(failure);
                refuse(exchange, target, 429, "The sandbox has too many requests");
            }
            case HOST_UNREACHABLE, HOST_FENCED, SANDBOX_MOVED, CATALOG_UNAVAILABLE, BUCKET_UNAVAILABLE -> {
                exchange.recordRefusal(failure);
                refuse(
                        exchange,
                        target,
                        503,
                        "The sandbox can't be reached for now (%s)"
                                .formatted(failure.code().wireName()));
            }
            case FORBIDDEN -> refuse(exchange, target, 403, failure.getMessage());
            case INVALID_REQUEST -> refuse(exchange, target, 400, failure.getMessage());
            // The client may be anonymous, so the cause is not revealed.
            default -> refuse(exchange, target, 502, "The sandbox didn't answer");
        }
    }

    /** Whether the request has the token for the sandbox's ports. */
    public boolean hasToken(HttpServerRequest request, SandboxId id) {
        return TOKEN_HEADERS.stream()
                .anyMatch(name -> tokens.accepts(SandboxTokens.Use.PORTS, id.value(), request.getHeader(name)));
    }

    /** Whether a header's value is a credential for this server, under whatever name. */
    private boolean isCredential(String value, SandboxId id) {
        String bare = value.replaceFirst("(?i)^bearer +", "").strip();
        return authenticator.isKey(bare)
                || BearerToken.inProtocols(value).filter(authenticator::isKey).isPresent()
                || tokens.accepts(SandboxTokens.Use.ACCESS, id.value(), bare);
    }

    private static void refuse(HttpExchange exchange, SandboxDomain.Target target, int status, String message) {
        if (target.byHost() && RefusalPage.isWantedBy(exchange.request())) {
            RefusalPage.send(exchange, status, message);
            return;
        }
        var body = Map.of("code", status, "message", message, "sandboxId", target.sandbox(), "port", target.port());
        exchange.writer().send(status, "application/json", StoredJson.bytes(body));
    }
}
