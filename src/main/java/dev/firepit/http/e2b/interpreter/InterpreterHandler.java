package dev.firepit.http.e2b.interpreter;

import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;
import static dev.firepit.base.error.ErrorCode.PORT_CLOSED;
import static dev.firepit.base.error.ErrorCode.ROUTE_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.UNAUTHORIZED;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.http.e2b.SandboxStopDetector;
import dev.firepit.http.e2b.control.SandboxDocuments;
import dev.firepit.http.ingress.PortHandler;
import dev.firepit.http.peer.RequestForwarder;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.interpreter.Cell;
import dev.firepit.sandbox.interpreter.CellEvent;
import dev.firepit.sandbox.interpreter.CodeContext;
import dev.firepit.sandbox.interpreter.Interpreter;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.recording.Via;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Serves the API of E2B's code interpreter. In a sandbox without an interpreter, its port is served like any other. */
@Singleton
final class InterpreterHandler implements ProtocolHandler {
    private static final String EXECUTE = "POST /execute";
    private static final Pattern REMOVE = Pattern.compile("DELETE /contexts/([^/]+)");
    private static final Pattern RESTART = Pattern.compile("POST /contexts/([^/]+)/restart");

    /** Under the minute after which proxies tend to drop a silent stream. */
    private static final Duration KEEPALIVE = Duration.ofSeconds(50);

    private static final int MAX_STATUS_LINE_LENGTH = 300;

    private final SandboxDomain domain;
    private final SandboxService sandboxes;
    private final SandboxTokens tokens;
    private final PortHandler ports;
    private final Authenticator authenticator;
    private final RequestForwarder forwarder;

    InterpreterHandler(
            SandboxDomain domain,
            SandboxService sandboxes,
            SandboxTokens tokens,
            PortHandler ports,
            Authenticator authenticator,
            RequestForwarder forwarder) {
        this.domain = domain;
        this.sandboxes = sandboxes;
        this.tokens = tokens;
        this.ports = ports;
        this.authenticator = authenticator;
        this.forwarder = forwarder;
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return domain.target(request)
                .filter(target -> target.port() == SandboxDomain.INTERPRETER_PORT)
                .isPresent();
    }

    @Override
    public Dispatch dispatch(HttpExchange exchange) {
        String named = sandboxOf(exchange);
        return new Dispatch(new TargetHost.SandboxOwner(named), () -> serve(exchange, named));
    }

    private String sandboxOf(HttpExchange exchange) {
        return domain.target(exchange.request()).orElseThrow().sandbox();
    }

    private void serve(HttpExchange exchange, String named) {
        HttpServerRequest request = exchange.request();
        SandboxId id = sandboxes.locate(named);
        Sandbox sandbox = sandboxes.get(id);
        if (!Interpreter.isIn(sandbox)) {
            serveAsPort(exchange);
            return;
        }
        String call = request.method().name() + " " + request.path();
        authenticate(request, id, call);
        authenticator.admitToken(exchange, id.tenant(), "interpreter");
        Consumer<Interpreter> step = route(exchange, sandbox, call);
        try (SandboxAccess access = sandboxes.open(id)) {
            exchange.whileConnected(() -> step.accept(new Interpreter(access)));
        }
    }

    /** A failure gets the format of a port's, which hides its cause from anonymous visitors. */
    private void serveAsPort(HttpExchange exchange) {
        try {
            Dispatch asPort = ports.dispatch(exchange);
            forwarder.serveAt(exchange, asPort.destination(), asPort.action());
        } catch (RuntimeException | Error e) {
            ports.refuse(exchange, FailureTranslator.translate(e));
        }
    }

    /** The ports' token may be known to a site's visitors, so it doesn't allow running code. */
    private void authenticate(HttpServerRequest request, SandboxId id, String call) {
        if (!tokens.accepts(SandboxTokens.Use.ACCESS, id.value(), request.getHeader("X-Access-Token"))
                && (call.equals(EXECUTE) || !ports.hasToken(request, id))) {
            throw new FirepitException(UNAUTHORIZED, "the sandbox's access token is missing or wrong");
        }
    }

    private static Consumer<Interpreter> route(HttpExchange exchange, Sandbox sandbox, String call) {
        Matcher remove = REMOVE.matcher(call);
        Matcher restart = RESTART.matcher(call);
        if (call.equals(EXECUTE)) {
            Cell cell = cell(E2bFields.of(exchange), sandbox);
            return interpreter -> execute(exchange, interpreter, cell);
        } else if (call.equals("GET /contexts")) {
            return interpreter -> E2bJson.send(
                    exchange, 200, E2bJson.array(interpreter.contexts().stream().map(InterpreterHandler::document)));
        } else if (call.equals("POST /contexts")) {
            E2bFields body = E2bFields.of(exchange);
            Optional<String> language = nonEmptyText(body, "language");
            Optional<String> cwd = nonEmptyText(body, "cwd");
            body.refuseUnreadFields();
            return interpreter -> E2bJson.send(exchange, 200, document(interpreter.create(language, cwd)));
        } else if (remove.matches()) {
            return interpreter -> {
                interpreter.remove(E2bJson.decode("path", remove.group(1)));
                E2bJson.sendNoContent(exchange);
            };
        } else if (restart.matches()) {
            return interpreter -> {
                interpreter.restart(E2bJson.decode("path", restart.group(1)));
                E2bJson.sendNoContent(exchange);
            };
        }
        throw new FirepitException(ROUTE_NOT_FOUND, "the interpreter has no route " + call);
    }

    private static Cell cell(E2bFields body, Sandbox sandbox) {
        var cell = new Cell(
                body.requiredText("code"),
                nonEmptyText(body, "context_id"),
                nonEmptyText(body, "language"),
                SandboxDocuments.variables(sandbox, body.map("env_vars")));
        body.refuseUnreadFields();
        return cell;
    }

    private static Optional<String> nonEmptyText(E2bFields body, String name) {
        return body.text(name).filter(text -> !text.isEmpty());
    }

    private static void execute(HttpExchange exchange, Interpreter interpreter, Cell cell) {
        interpreter.run(cell, Via.E2B, event -> {
            if (event instanceof CellEvent.Accepted) {
                exchange.writer().begin("application/x-ndjson");
                var vertx = exchange.eventLoop().owner();
                long timer = vertx.setPeriodic(
                        KEEPALIVE.toMillis(), _ -> exchange.writer().offer(CellLines.keepalive()));
                exchange.whenOver(() -> vertx.cancelTimer(timer));
            }
            exchange.writer().write(CellLines.of(event));
        });
        finish(exchange);
    }

    private static void finish(HttpExchange exchange) {
        exchange.writer().write(CellLines.end());
        exchange.writer().end();
    }

    private static ObjectNode document(CodeContext context) {
        return E2bJson.object()
                .put("id", context.id())
                .put("language", context.language())
                .put("cwd", context.cwd());
    }

    @Override
    public void refuse(HttpExchange exchange, FirepitException failure) {
        if (exchange.writer().hasBegun()) {
            endFailedStream(exchange, sandboxes.locate(sandboxOf(exchange)), failure);
            return;
        }
        // The clients read 502, and only that, as a sandbox that has gone.
        int status = switch (failure.code()) {
            case SANDBOX_NOT_FOUND, WRONG_STATE -> 502;
            case GUEST_FAULT, PORT_CLOSED -> 500;
            default -> failure.code().status();
        };
        String message = failure.getMessage();
        // JavaScript's client shows the status line and not the body.
        String brief = message.substring(0, Math.min(message.length(), MAX_STATUS_LINE_LENGTH));
        exchange.response().setStatusMessage(brief.replaceAll("[^ -~]", "?"));
        E2bJson.sendError(exchange, status, failure);
    }

    /** A broken connection makes clients ask whether the sandbox runs, and they can explain it only if it doesn't. */
    private void endFailedStream(HttpExchange exchange, SandboxId id, FirepitException failure) {
        if (SandboxStopDetector.await(sandboxes, id)) {
            exchange.writer().abort();
        } else {
            exchange.writer().write(CellLines.of(new CellEvent.Failure("InterpreterError", failure.getMessage(), "")));
            finish(exchange);
        }
    }
}
