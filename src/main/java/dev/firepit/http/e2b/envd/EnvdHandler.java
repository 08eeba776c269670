package dev.firepit.http.e2b.envd;

import static dev.firepit.base.error.ErrorCode.FILE_EXISTS;
import static dev.firepit.base.error.ErrorCode.TOO_LARGE;
import static dev.firepit.base.error.ErrorCode.UNKNOWN_USER;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.http.e2b.SandboxStopDetector;
import dev.firepit.http.e2b.control.E2bControlApi;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Serves the API of envd, E2B's in-guest agent. It checks a sandbox's token or a URL's signature, and dispatches the
 * call.
 */
@Singleton
final class EnvdHandler implements ProtocolHandler {
    private static final String FILES = "/files";
    private static final String TOKEN_HEADER = "X-Access-Token";

    private final SandboxDomain domain;
    private final SandboxService sandboxes;
    private final SandboxTokens tokens;
    private final UrlSignatures signatures;
    private final Authenticator authenticator;
    private final E2bControlApi controlPlane;
    private final Map<String, Consumer<ConnectCall>> methods = new HashMap<>();

    EnvdHandler(
            SandboxDomain domain,
            SandboxService sandboxes,
            SandboxTokens tokens,
            UrlSignatures signatures,
            WatchService watchers,
            Authenticator authenticator,
            E2bControlApi controlPlane) {
        this.controlPlane = controlPlane;
        this.domain = domain;
        this.sandboxes = sandboxes;
        this.tokens = tokens;
        this.signatures = signatures;
        ProcessService.METHODS.forEach((name, method) -> methods.put("/process.Process/" + name, method));
        FilesystemService.METHODS.forEach((name, method) -> methods.put("/filesystem.Filesystem/" + name, method));
        watchers.methods().forEach((name, method) -> methods.put("/filesystem.Filesystem/" + name, method));
        this.authenticator = authenticator;
    }

    /** A signed URL may name no sandbox at all, and some clients name theirs only by its token. */
    @Override
    public boolean claims(HttpServerRequest request) {
        return !controlPlane.claims(request)
                && domain.target(request)
                        .map(target -> target.port() == SandboxDomain.AGENT_PORT)
                        .orElse(FILES.equals(request.path())
                                || request.headers().contains(TOKEN_HEADER));
    }

    @Override
    public Dispatch dispatch(HttpExchange exchange) {
        HttpServerRequest request = exchange.request();
        Consumer<ConnectCall> method = methods.get(request.path());
        if (method != null) {
            SandboxId id = sandboxOf(request).orElseThrow();
            return atOwner(exchange, id, () -> call(exchange, id, method));
        }
        if (FILES.equals(request.path())) {
            return transfer(exchange);
        }
        if ("/health".equals(request.path())) {
            SandboxId id = sandboxOf(request).orElseThrow();
            return atOwner(exchange, id, () -> health(exchange, id));
        }
        String message = "Firepit doesn't support %s %s".formatted(request.method(), request.path());
        return new Dispatch(TargetHost.ANY_HOST, () -> E2bJson.sendError(exchange, 501, message));
    }

    private Dispatch atOwner(HttpExchange exchange, SandboxId id, Runnable action) {
        return new Dispatch(new TargetHost.SandboxOwner(id.value()), () -> {
            try {
                action.run();
            } catch (SandboxUnavailableException e) {
                refuseUnavailable(exchange);
            }
        });
    }

    /** Anyone may check a sandbox's health, but only a request with its token wakes it or keeps it awake. */
    private void health(HttpExchange exchange, SandboxId id) {
        // Clients check health automatically when a stream breaks, which must not undo the pause that broke it.
        if (hasToken(exchange.request(), id) && !sandboxes.recentlyEndedInUse(id)) {
            open(exchange, id).close();
        } else if (!sandboxes.isRunning(id)) {
            throw new SandboxUnavailableException();
        }
        E2bJson.sendNoContent(exchange);
    }

    private void call(HttpExchange exchange, SandboxId id, Consumer<ConnectCall> method) {
        if (!hasToken(exchange.request(), id)) {
            ConnectCall.refuse(
                    exchange,
                    new FirepitException(ErrorCode.UNAUTHORIZED, "the sandbox's access token is missing or wrong"));
            return;
        }
        try (SandboxAccess access = open(exchange, id)) {
            ConnectCall.serve(exchange, access, method, () -> SandboxStopDetector.await(sandboxes, id));
        }
    }

    private Dispatch transfer(HttpExchange exchange) {
        HttpServerRequest request = exchange.request();
        // A signed URL is the whole credential, and is meant to be used from any site's pages.
        exchange.response().putHeader("Access-Control-Allow-Origin", "*");
        String verb = request.method().name();
        if (verb.equals("OPTIONS")) {
            exchange.response().putHeader("Access-Control-Allow-Headers", "*");
            return new Dispatch(TargetHost.ANY_HOST, () -> E2bJson.sendNoContent(exchange));
        }
        if (!verb.equals("GET") && !verb.equals("POST")) {
            throw new FirepitException(ErrorCode.METHOD_NOT_ALLOWED, "files are read with GET, and written with POST");
        }
        Optional<SandboxId> named = sandboxOf(request);
        SandboxId id = named.filter(it -> hasToken(request, it)).orElseGet(() -> signatures.signer(request, named));
        return atOwner(exchange, id, () -> {
            try (SandboxAccess access = open(exchange, id)) {
                var transfer = new FileTransfer(exchange, access);
                if (verb.equals("GET")) {
                    transfer.download();
                } else {
                    transfer.upload();
                }
            }
        });
    }

    private Optional<SandboxId> sandboxOf(HttpServerRequest request) {
        return domain.target(request)
                .map(SandboxDomain.Target::sandbox)
                .or(() -> Optional.ofNullable(request.getHeader(TOKEN_HEADER)).map(SandboxTokens::sandboxOf))
                .map(sandboxes::locate);
    }

    private boolean hasToken(HttpServerRequest request, SandboxId id) {
        return tokens.accepts(SandboxTokens.Use.ACCESS, id.value(), request.getHeader(TOKEN_HEADER));
    }

    private SandboxAccess open(HttpExchange exchange, SandboxId id) {
        RequestContext.setSandbox(id.value());
        authenticator.admitToken(exchange, id.tenant(), exchange.request().path());
        try {
            return sandboxes.open(id);
        } catch (FirepitException e) {
            throw e.code() == ErrorCode.SANDBOX_NOT_FOUND || e.code() == ErrorCode.WRONG_STATE
                    ? new SandboxUnavailableException()
                    : e;
        }
    }

    @Override
    public void refuse(HttpExchange exchange, FirepitException failure) {
        E2bJson.sendError(exchange, status(failure.code()), failure);
    }

    private void refuseUnavailable(HttpExchange exchange) {
        // E2B's proxy answers so for a sandbox that is paused too, and the clients rely on it.
        String id = sandboxOf(exchange.request()).map(SandboxId::value).orElse("");
        E2bJson.send(
                exchange,
                502,
                E2bJson.object()
                        .put("code", 502)
                        .put("message", "The sandbox was not found")
                        .put("sandboxId", id));
    }

    private static int status(ErrorCode code) {
        return switch (code) {
            case UNKNOWN_USER -> 401;
            case TOO_LARGE -> 507;
            case FILE_EXISTS, WRONG_STATE -> 400;
            default -> code.status();
        };
    }

    /** The sandbox is gone, or doesn't run. */
    private static final class SandboxUnavailableException extends RuntimeException {
        private static final long serialVersionUID = 1;
    }
}
