package dev.firepit.e2b;

import static dev.firepit.error.ErrorCode.FILE_EXISTS;
import static dev.firepit.error.ErrorCode.TOO_LARGE;
import static dev.firepit.error.ErrorCode.UNKNOWN_USER;
import static dev.firepit.error.ErrorCode.WRONG_STATE;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.peer.Forwarding;
import dev.firepit.sandbox.Access;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.secret.Tokens;
import dev.firepit.telemetry.Call;
import dev.firepit.web.Domain;
import dev.firepit.web.Door;
import dev.firepit.web.Exchange;
import dev.firepit.web.Failures;
import dev.firepit.web.Guard;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Stands in for E2B's in-guest agent: checks a sandbox's token or a URL's signature, and finds the call. */
@Singleton
final class EnvdDoor implements Door {
    private static final String FILES = "/files";
    private static final String TOKEN_HEADER = "X-Access-Token";

    private final Domain domain;
    private final Sandboxes sandboxes;
    private final Tokens tokens;
    private final Signatures signatures;
    private final Guard guard;
    private final Forwarding forwarding;
    private final Map<String, Consumer<Rpc>> methods = new HashMap<>();

    EnvdDoor(
            Domain domain,
            Sandboxes sandboxes,
            Tokens tokens,
            Signatures signatures,
            Watchers watchers,
            Guard guard,
            Forwarding forwarding) {
        this.forwarding = forwarding;
        this.domain = domain;
        this.sandboxes = sandboxes;
        this.tokens = tokens;
        this.signatures = signatures;
        ProcessService.METHODS.forEach((name, method) -> methods.put("/process.Process/" + name, method));
        FilesystemService.METHODS.forEach((name, method) -> methods.put("/filesystem.Filesystem/" + name, method));
        watchers.methods().forEach((name, method) -> methods.put("/filesystem.Filesystem/" + name, method));
        this.guard = guard;
    }

    /** A signed URL may name no sandbox at all, and some clients name theirs only by its token. */
    @Override
    public boolean claims(HttpServerRequest request) {
        return !ControlDoor.isControlCall(request, domain)
                && domain.target(request)
                        .map(target -> target.port() == Domain.AGENT_PORT)
                        .orElse(FILES.equals(request.path())
                                || request.headers().contains(TOKEN_HEADER));
    }

    @Override
    public void serve(Exchange exchange) {
        HttpServerRequest request = exchange.request();
        Consumer<Rpc> method = methods.get(request.path());
        try {
            if (method != null) {
                SandboxId id = named(request).orElseThrow();
                forwarding.atOwner(exchange, id.value(), () -> call(exchange, id, method));
            } else if (FILES.equals(request.path())) {
                transfer(exchange);
            } else if ("/health".equals(request.path())) {
                SandboxId id = named(request).orElseThrow();
                forwarding.atOwner(exchange, id.value(), () -> health(exchange, id));
            } else {
                Wire.sendError(
                        exchange, 501, "Firepit doesn't support %s %s".formatted(request.method(), request.path()));
            }
        } catch (Absent e) {
            refuseAbsent(exchange);
        } catch (RuntimeException | Error e) {
            refuse(exchange, Failures.explain(e));
        }
    }

    /** Anyone may ask, but only the token's holder wakes it or keeps it awake. */
    private void health(Exchange exchange, SandboxId id) {
        // Clients ask by themselves when a stream breaks, which would undo the very pause that broke it.
        if (hasToken(exchange.request(), id) && !sandboxes.hasJustCutCalls(id)) {
            open(exchange, id).close();
        } else if (!sandboxes.isRunning(id)) {
            throw new Absent();
        }
        Wire.sendNothing(exchange);
    }

    private void call(Exchange exchange, SandboxId id, Consumer<Rpc> method) {
        if (!hasToken(exchange.request(), id)) {
            Rpc.refuse(
                    exchange,
                    new FirepitException(ErrorCode.UNAUTHORIZED, "the sandbox's access token is missing or wrong"));
            return;
        }
        try (Access access = open(exchange, id)) {
            Rpc.serve(exchange, access, method, () -> SandboxStops.await(sandboxes, id));
        }
    }

    private void transfer(Exchange exchange) {
        HttpServerRequest request = exchange.request();
        // A signed URL is the whole credential, and is meant to be used from any site's pages.
        exchange.response().putHeader("Access-Control-Allow-Origin", "*");
        String verb = request.method().name();
        if (verb.equals("OPTIONS")) {
            exchange.response().putHeader("Access-Control-Allow-Headers", "*");
            Wire.sendNothing(exchange);
            return;
        }
        if (!verb.equals("GET") && !verb.equals("POST")) {
            throw new FirepitException(ErrorCode.METHOD_NOT_ALLOWED, "files are read with GET, and written with POST");
        }
        Optional<SandboxId> named = named(request);
        SandboxId id = named.filter(it -> hasToken(request, it)).orElseGet(() -> signatures.signer(request, named));
        forwarding.atOwner(exchange, id.value(), () -> {
            try (Access access = open(exchange, id)) {
                var transfer = new FileTransfer(exchange, access);
                if (verb.equals("GET")) {
                    transfer.download();
                } else {
                    transfer.upload();
                }
            }
        });
    }

    private Optional<SandboxId> named(HttpServerRequest request) {
        return domain.target(request)
                .map(Domain.Target::sandbox)
                .or(() -> Optional.ofNullable(request.getHeader(TOKEN_HEADER)).map(Tokens::sandboxOf))
                .map(sandboxes::locate);
    }

    private boolean hasToken(HttpServerRequest request, SandboxId id) {
        return tokens.accepts(Tokens.Use.ACCESS, id.value(), request.getHeader(TOKEN_HEADER));
    }

    private Access open(Exchange exchange, SandboxId id) {
        Call.concerns(id.value());
        guard.admitToken(exchange, id.tenant(), exchange.request().path());
        try {
            return sandboxes.open(id);
        } catch (FirepitException e) {
            throw e.code() == ErrorCode.SANDBOX_NOT_FOUND || e.code() == ErrorCode.WRONG_STATE ? new Absent() : e;
        }
    }

    @Override
    public void refuse(Exchange exchange, FirepitException failure) {
        Wire.sendError(exchange, status(failure.code()), failure);
    }

    private void refuseAbsent(Exchange exchange) {
        // E2B's proxy answers so for a sandbox that is paused too, and the clients rely on it.
        String id = named(exchange.request()).map(SandboxId::value).orElse("");
        Wire.send(
                exchange,
                502,
                Wire.object()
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
    private static final class Absent extends RuntimeException {
        private static final long serialVersionUID = 1;
    }
}
