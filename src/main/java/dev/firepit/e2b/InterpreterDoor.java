package dev.firepit.e2b;

import static dev.firepit.error.ErrorCode.GUEST_FAULT;
import static dev.firepit.error.ErrorCode.PORT_CLOSED;
import static dev.firepit.error.ErrorCode.ROUTE_NOT_FOUND;
import static dev.firepit.error.ErrorCode.SANDBOX_NOT_FOUND;
import static dev.firepit.error.ErrorCode.UNAUTHORIZED;
import static dev.firepit.error.ErrorCode.WRONG_STATE;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.error.FirepitException;
import dev.firepit.ingress.PortDoor;
import dev.firepit.interpreter.Cell;
import dev.firepit.interpreter.CellEvent;
import dev.firepit.interpreter.CodeContext;
import dev.firepit.interpreter.Interpreter;
import dev.firepit.peer.Forwarding;
import dev.firepit.sandbox.Access;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.secret.Tokens;
import dev.firepit.web.Domain;
import dev.firepit.web.Door;
import dev.firepit.web.Exchange;
import dev.firepit.web.Failures;
import dev.firepit.web.Guard;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Stands in for the server of E2B's code interpreter. In a sandbox without one, its port is like any other. */
@Singleton
final class InterpreterDoor implements Door {
    private static final String EXECUTE = "POST /execute";
    private static final Pattern REMOVE = Pattern.compile("DELETE /contexts/([^/]+)");
    private static final Pattern RESTART = Pattern.compile("POST /contexts/([^/]+)/restart");

    /** Under the minute after which proxies tend to drop a silent stream. */
    private static final Duration KEEPALIVE = Duration.ofSeconds(50);

    private static final int LONGEST_STATUS_LINE = 300;

    private final Domain domain;
    private final Sandboxes sandboxes;
    private final Tokens tokens;
    private final PortDoor ports;
    private final Guard guard;
    private final Forwarding forwarding;

    InterpreterDoor(
            Domain domain, Sandboxes sandboxes, Tokens tokens, PortDoor ports, Guard guard, Forwarding forwarding) {
        this.forwarding = forwarding;
        this.domain = domain;
        this.sandboxes = sandboxes;
        this.tokens = tokens;
        this.ports = ports;
        this.guard = guard;
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return domain.target(request)
                .filter(target -> target.port() == Domain.INTERPRETER_PORT)
                .isPresent();
    }

    @Override
    public void serve(Exchange exchange) {
        String named = domain.target(exchange.request()).orElseThrow().sandbox();
        try {
            forwarding.atOwner(exchange, named, () -> serveHere(exchange, named));
        } catch (RuntimeException | Error e) {
            if (exchange.hasBegun()) {
                breakOff(exchange, sandboxes.locate(named), Failures.explain(e));
            } else {
                refuse(exchange, Failures.explain(e));
            }
        }
    }

    private void serveHere(Exchange exchange, String named) {
        HttpServerRequest request = exchange.request();
        SandboxId id = sandboxes.locate(named);
        Sandbox sandbox = sandboxes.get(id);
        if (!Interpreter.isIn(sandbox)) {
            ports.serve(exchange);
            return;
        }
        String call = request.method().name() + " " + request.path();
        authenticate(request, id, call);
        guard.admitToken(exchange, id.tenant(), "interpreter");
        Consumer<Interpreter> step = route(exchange, sandbox, call);
        try (Access access = sandboxes.open(id)) {
            exchange.whileConnected(() -> step.accept(new Interpreter(access)));
        }
    }

    /** The ports' token may be in the hands of a site's visitors, so it runs no code. */
    private void authenticate(HttpServerRequest request, SandboxId id, String call) {
        if (!tokens.accepts(Tokens.Use.ACCESS, id.value(), request.getHeader("X-Access-Token"))
                && (call.equals(EXECUTE) || !ports.hasToken(request, id))) {
            throw new FirepitException(UNAUTHORIZED, "the sandbox's access token is missing or wrong");
        }
    }

    private static Consumer<Interpreter> route(Exchange exchange, Sandbox sandbox, String call) {
        Matcher remove = REMOVE.matcher(call);
        Matcher restart = RESTART.matcher(call);
        if (call.equals(EXECUTE)) {
            Cell cell = cell(Fields.of(exchange), sandbox);
            return interpreter -> execute(exchange, interpreter, cell);
        } else if (call.equals("GET /contexts")) {
            return interpreter -> Wire.send(
                    exchange, 200, Wire.array(interpreter.contexts().stream().map(InterpreterDoor::document)));
        } else if (call.equals("POST /contexts")) {
            Fields body = Fields.of(exchange);
            Optional<String> language = given(body, "language");
            Optional<String> cwd = given(body, "cwd");
            body.refuseTheRest();
            return interpreter -> Wire.send(exchange, 200, document(interpreter.create(language, cwd)));
        } else if (remove.matches()) {
            return interpreter -> {
                interpreter.remove(Wire.decode("path", remove.group(1)));
                Wire.sendNothing(exchange);
            };
        } else if (restart.matches()) {
            return interpreter -> {
                interpreter.restart(Wire.decode("path", restart.group(1)));
                Wire.sendNothing(exchange);
            };
        }
        throw new FirepitException(ROUTE_NOT_FOUND, "the interpreter has no route " + call);
    }

    private static Cell cell(Fields body, Sandbox sandbox) {
        var cell = new Cell(
                body.requiredText("code"),
                given(body, "context_id"),
                given(body, "language"),
                Documents.variables(sandbox, body.map("env_vars")));
        body.refuseTheRest();
        return cell;
    }

    private static Optional<String> given(Fields body, String name) {
        return body.text(name).filter(text -> !text.isEmpty());
    }

    private static void execute(Exchange exchange, Interpreter interpreter, Cell cell) {
        interpreter.run(cell, event -> {
            if (event instanceof CellEvent.Accepted) {
                exchange.beginResponse("application/x-ndjson");
                var vertx = exchange.eventLoop().owner();
                long timer = vertx.setPeriodic(KEEPALIVE.toMillis(), _ -> exchange.offer(CellLines.keepalive()));
                exchange.whenOver(() -> vertx.cancelTimer(timer));
            }
            exchange.write(CellLines.of(event));
        });
        finish(exchange);
    }

    private static void finish(Exchange exchange) {
        exchange.write(CellLines.end());
        exchange.endResponse();
    }

    private static ObjectNode document(CodeContext context) {
        return Wire.object()
                .put("id", context.id())
                .put("language", context.language())
                .put("cwd", context.cwd());
    }

    @Override
    public void refuse(Exchange exchange, FirepitException failure) {
        // The clients read 502, and only that, as a sandbox that has gone.
        int status = switch (failure.code()) {
            case SANDBOX_NOT_FOUND, WRONG_STATE -> 502;
            case GUEST_FAULT, PORT_CLOSED -> 500;
            default -> failure.code().status();
        };
        String message = failure.getMessage();
        // JavaScript's client shows the status line and not the body.
        String brief = message.substring(0, Math.min(message.length(), LONGEST_STATUS_LINE));
        exchange.response().setStatusMessage(brief.replaceAll("[^ -~]", "?"));
        Wire.sendError(exchange, status, failure);
    }

    /** A broken connection makes clients ask whether the sandbox runs, and they can explain it only if it doesn't. */
    private void breakOff(Exchange exchange, SandboxId id, FirepitException failure) {
        if (SandboxStops.await(sandboxes, id)) {
            exchange.abort();
        } else {
            exchange.write(CellLines.of(new CellEvent.Failure("InterpreterError", failure.getMessage(), "")));
            finish(exchange);
        }
    }
}
