package dev.firepit.sandbox.interpreter;

import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;
import static dev.firepit.base.error.ErrorCode.PORT_CLOSED;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.recording.RecordedCell;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.sandbox.template.BuiltInTemplates;
import dev.firepit.sandbox.template.OutputLines;
import dev.firepit.vm.agent.GuestPort;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.ProcessSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A client for one sandbox's interpreter. Calls have no deadline; interrupting the thread interrupts the cell too. */
public final class Interpreter {
    private static final int PORT = 49_999;
    private static final Duration START_DEADLINE = Duration.ofMinutes(3);

    private final SandboxAccess access;

    public Interpreter(SandboxAccess access) {
        if (!isIn(access.sandbox())) {
            throw FirepitException.invalid(
                    "template", "this sandbox has no interpreter; create one from " + BuiltInTemplates.INTERPRETER);
        }
        this.access = access;
    }

    public static boolean isIn(Sandbox sandbox) {
        return sandbox.defaults().env().containsKey(BuiltInTemplates.INTERPRETER_MARK);
    }

    /** Returns when the cell has ended. While the listener blocks, output waits in the guest. */
    public void run(Cell cell, Via via, Consumer<CellEvent> listener) {
        RecordedCell line = access.recordCell(via, cell.code(), cell.language(), cell.context());
        try {
            execute(cell, event -> {
                if (event instanceof CellEvent.Accepted) {
                    line.noteAccepted();
                } else if (event instanceof CellEvent.Failure failure) {
                    line.noteRaised(failure.name());
                }
                listener.accept(event);
            });
            line.noteEnded();
        } catch (RuntimeException e) {
            line.noteFailed(e);
            throw e;
        }
    }

    private void execute(Cell cell, Consumer<CellEvent> listener) {
        ObjectNode request = request("execute", cell.env()).put("code", cell.code());
        cell.context().ifPresent(id -> request.put("context", id));
        cell.language().ifPresent(name -> request.put("language", name));
        try (GuestPort port = connect()) {
            InterpreterReplyReader replies = send(port, request);
            replies.readAcceptance();
            listener.accept(new CellEvent.Accepted());
            for (var event = replies.nextEvent(); event.isPresent(); event = replies.nextEvent()) {
                listener.accept(event.get());
            }
        }
    }

    public List<CodeContext> contexts() {
        return call(request("list", Map.of()))
                .path("contexts")
                .valueStream()
                .map(InterpreterReplyReader::context)
                .toList();
    }

    /** Creates a context and waits for its kernel. The default is Python, in the folder where commands start. */
    public CodeContext create(Optional<String> language, Optional<String> cwd) {
        ObjectNode request = request("create", Map.of());
        language.ifPresent(name -> request.put("language", name));
        cwd.ifPresent(folder -> request.put("cwd", folder));
        return InterpreterReplyReader.context(call(request).path("context"));
    }

    /** Kills the context's kernel, even in the middle of a cell, and returns once a new one answers. */
    public void restart(String context) {
        call(request("restart", Map.of()).put("context", context));
    }

    public void remove(String context) {
        call(request("remove", Map.of()).put("context", context));
    }

    /** A kernel survives snapshots and forks, so every request carries the current sandbox's id and variables. */
    private ObjectNode request(String call, Map<String, String> env) {
        return StoredJson.MAPPER
                .createObjectNode()
                .put("call", call)
                .put("sandbox", access.sandbox().id().value())
                .set("env", StoredJson.MAPPER.valueToTree(startCommand(env).env()));
    }

    private JsonNode call(ObjectNode request) {
        try (GuestPort port = connect()) {
            return send(port, request).readAcceptance();
        }
    }

    private static InterpreterReplyReader send(GuestPort port, ObjectNode request) {
        byte[] json = StoredJson.bytes(request);
        try {
            port.write(json, json.length);
            port.write(new byte[] {'\n'}, 1);
        } catch (IOException e) {
            throw InterpreterReplyReader.lost(e);
        }
        return new InterpreterReplyReader(port::read);
    }

    /**
     * Connects to the service, and starts it if needed. It isn't running after a boot from disk, or if it was killed.
     */
    private GuestPort connect() {
        try {
            return access.guest().connect(PORT);
        } catch (FirepitException e) {
            if (e.code() != PORT_CLOSED) {
                throw e;
            }
            startService();
            return access.guest().connect(PORT);
        }
    }

    private void startService() {
        var outputLines = new OutputLines(_ -> {});
        try (ProcessOutput output =
                access.guest().processes().startAttached(startCommand(Map.of()), Optional.empty())) {
            if (outputLines.follow(output).exitCode() != 0) {
                throw new FirepitException(
                        GUEST_FAULT, "the sandbox's interpreter didn't start" + outputLines.tailForMessage());
            }
        }
    }

    private ProcessSpec startCommand(Map<String, String> env) {
        return access.processSpec(
                        BuiltInTemplates.INTERPRETER_START,
                        Optional.empty(),
                        Optional.empty(),
                        env,
                        false,
                        Optional.empty(),
                        Optional.of(START_DEADLINE))
                .sparingDaemons();
    }
}
