package dev.firepit.http.mcp;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.interpreter.Cell;
import dev.firepit.sandbox.interpreter.Interpreter;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.sandbox.template.BuiltInTemplates;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.ProcessSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tools that run a command or a piece of code. */
final class RunTools {
    /** Many clients give up on a call after a minute. */
    private static final int DEFAULT_TIMEOUT_SECONDS = 50;

    private static final ToolParameter COMMAND = ToolParameter.text("command", "A script for a login shell.");
    private static final ToolParameter CWD = ToolParameter.text(
                    "cwd", "Default: the template's folder, or the user's home.")
            .optional();
    private static final ToolParameter USER =
            ToolParameter.text("user", "Such as root. Default: the template's.").optional();
    private static final ToolParameter TIMEOUT = ToolParameter.number(
            "timeoutSeconds",
            1,
            3600,
            "It is stopped after this long. Default: %d.".formatted(DEFAULT_TIMEOUT_SECONDS));
    private static final ToolParameter CODE = ToolParameter.anyText("code", "The source to run.");
    private static final ToolParameter LANGUAGE =
            ToolParameter.choice("language", List.of("python", "javascript", "bash"), "Default: python.");

    private RunTools() {}

    static List<Tool> all() {
        return List.of(
                new Tool(
                        "run_command",
                        Tool.Effect.RUNS,
                        "Runs a shell command, and gives its output and exit code. Each call has a new shell, with no input. Start a server or a long job in the background: `job >log 2>&1 &`.",
                        List.of(ToolCall.SANDBOX, COMMAND, CWD, USER, TIMEOUT),
                        RunTools::runCommand),
                new Tool(
                        "run_code",
                        Tool.Effect.RUNS,
                        "Runs code. In a sandbox of the template %s it is a notebook's cell: variables stay for the next call, the last expression is shown, and plots come back as images. In any other it runs as a script."
                                .formatted(BuiltInTemplates.INTERPRETER),
                        List.of(ToolCall.SANDBOX, CODE, LANGUAGE, TIMEOUT),
                        RunTools::runCode));
    }

    private static void runCommand(ToolCall call) {
        try (SandboxAccess access = call.open()) {
            run(
                    call,
                    access,
                    List.of(access.shell(), "-l", "-c", "--", call.arguments().required(COMMAND)));
        }
    }

    private static void runCode(ToolCall call) {
        String code = call.arguments().required(CODE);
        String language = call.arguments().text(LANGUAGE).orElse("python");
        try (SandboxAccess access = call.open()) {
            if (Interpreter.isIn(access.sandbox())) {
                new CellRun(call, access)
                        .run(new Cell(code, Optional.empty(), Optional.of(language), Map.of()), timeout(call));
                return;
            }
            if (code.indexOf('\0') >= 0) {
                throw FirepitException.invalid("code", "holds a NUL character; write it as an escape");
            }
            run(
                    call,
                    access,
                    switch (language) {
                        case "python" -> List.of("python3", "-u", "-c", code);
                        case "javascript" -> List.of("node", "--eval=" + code);
                        default -> List.of("bash", "-l", "-c", "--", code);
                    });
        }
    }

    private static void run(ToolCall call, SandboxAccess access, List<String> argv) {
        ToolArguments given = call.arguments();
        ProcessSpec spec = access.processSpec(
                        argv,
                        given.text(USER),
                        given.text(CWD),
                        Map.of(),
                        false,
                        Optional.empty(),
                        Optional.of(timeout(call)))
                .sparingDaemons();
        var printed = new TruncatedOutput();
        try (ProcessOutput output = access.processes(Via.MCP).startAttached(spec, Optional.empty())) {
            call.exchange().whenOver(output::close);
            Optional<ProcessEvent.Exit> exit = follow(output, printed);
            if (call.exchange().isOver()) {
                return;
            }
            if (!printed.isEmpty()) {
                call.result().addText(printed.text(access));
            }
            exit.ifPresentOrElse(end -> reportExit(call, end), () -> reportDisconnect(call, output.pid()));
        }
    }

    private static void reportDisconnect(ToolCall call, int pid) {
        call.result()
                .fail("guest_fault: the connection to the sandbox ended before the command did, as at a suspend or"
                        + " a rollback, so its output is incomplete. It may go on as process " + pid
                        + "; check its effect before you run it again.");
    }

    /** Empty if the connection to the guest ended first. */
    private static Optional<ProcessEvent.Exit> follow(ProcessOutput output, TruncatedOutput printed) {
        try {
            while (true) {
                switch (output.next()) {
                    case ProcessEvent.Output piece -> printed.add(piece.data());
                    case ProcessEvent.Gap(long from, long to) ->
                        printed.addLine("[%d bytes of output were lost here.]".formatted(to - from));
                    case ProcessEvent.Exit exit -> {
                        return Optional.of(exit);
                    }
                }
            }
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.GUEST_FAULT) {
                throw e;
            }
            return Optional.empty();
        }
    }

    private static void reportExit(ToolCall call, ProcessEvent.Exit exit) {
        if (exit.timedOut()) {
            call.result()
                    .fail("[It was killed after %d seconds. Raise timeoutSeconds, or run it in the background.]"
                            .formatted(timeout(call).toSeconds()));
        } else if (exit.oomKilled()) {
            call.result()
                    .fail("[exit code %d. The kernel killed it for lack of memory; resize_sandbox gives more.]"
                            .formatted(exit.exitCode()));
        } else if (exit.exitCode() != 0) {
            call.result().fail("[exit code %d]".formatted(exit.exitCode()));
        } else {
            call.result().addText("[exit code 0]");
        }
    }

    private static Duration timeout(ToolCall call) {
        return Duration.ofSeconds(call.arguments().number(TIMEOUT).orElse(DEFAULT_TIMEOUT_SECONDS));
    }
}
