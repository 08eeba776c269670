package dev.firepit.http.api.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.ApiJson;
import dev.firepit.http.api.stream.BlockingSocket;
import dev.firepit.http.api.stream.BlockingSocket.Broken;
import dev.firepit.http.api.stream.BlockingSocket.Bytes;
import dev.firepit.http.api.stream.BlockingSocket.Closed;
import dev.firepit.http.api.stream.BlockingSocket.Text;
import dev.firepit.http.api.stream.StreamEvent;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.vm.agent.GuestProcesses;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.WindowSize;
import java.io.ByteArrayInputStream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Joins a WebSocket to a command's terminal, from the first message to the exit or the hang-up. */
final class TerminalSession {
    private final SandboxAccess access;
    private final GuestProcesses processes;
    private final BlockingSocket socket;
    private volatile @Nullable RuntimeException inputFailure;

    TerminalSession(SandboxAccess access, BlockingSocket socket) {
        this.access = access;
        this.processes = access.guest().processes();
        this.socket = socket;
    }

    void run() {
        boolean complete = false;
        try {
            readCommand().ifPresent(this::run);
            complete = true;
        } catch (RuntimeException e) {
            RuntimeException first = inputFailure;
            socket.send(StreamEvent.failed(first != null ? first : e));
        } finally {
            socket.close(complete);
        }
    }

    private Optional<Command> readCommand() {
        return switch (socket.next()) {
            case Text(String json) ->
                Optional.of(ApiJson.read(json.getBytes(UTF_8), Command.class).forTerminal(access));
            case Bytes _ ->
                throw new FirepitException(
                        ErrorCode.INVALID_REQUEST, "the first message was binary; send the command first, as text");
            case Broken(FirepitException why) -> throw why;
            case Closed _ -> Optional.empty();
        };
    }

    private void run(Command command) {
        try (ProcessOutput output = access.processes(Via.TERMINAL).startSession(command.toSpec(access))) {
            socket.whenClosed(output::close);
            socket.send(StreamEvent.started(output.pid()));
            Thread input = Thread.startVirtualThread(() -> copyInput(output));
            try {
                copyOutput(output);
            } finally {
                input.interrupt();
            }
        }
    }

    private void copyOutput(ProcessOutput output) {
        ProcessEvent event;
        do {
            event = output.next();
            if (event instanceof ProcessEvent.Output screen) {
                socket.send(screen.data());
            } else {
                socket.send(CommandEvent.of(event));
            }
        } while (!(event instanceof ProcessEvent.Exit));
    }

    private void copyInput(ProcessOutput output) {
        int pid = output.pid();
        try {
            while (true) {
                switch (socket.next()) {
                    case Bytes(var bytes) ->
                        unlessEnded(() -> processes.writeStdin(pid, new ByteArrayInputStream(bytes.getBytes()), false));
                    case Text(String json) -> unlessEnded(() -> processes.resize(pid, readResize(json)));
                    case Broken(FirepitException why) -> throw why;
                    case Closed _ -> {
                        return;
                    }
                }
            }
        } catch (RuntimeException e) {
            inputFailure = e;
            output.close();
        }
    }

    /**
     * Input can arrive just after the command exits. That error is ignored, so that the client gets the last output.
     */
    private static void unlessEnded(Runnable step) {
        try {
            step.run();
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.WRONG_STATE) {
                throw e;
            }
        }
    }

    private static WindowSize readResize(String json) {
        TerminalResize resize = ApiJson.read(json.getBytes(UTF_8), TerminalResize.class);
        if (!"resize".equals(resize.type())) {
            throw FirepitException.invalid("type", "must be resize; send keys as binary messages");
        }
        return new TerminalSize(resize.cols(), resize.rows()).toWindowSize("");
    }
}
