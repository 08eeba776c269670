package dev.firepit.mcp;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.ProcessEvent;
import dev.firepit.guest.ProcessOutput;
import dev.firepit.guest.ProcessSpec;
import dev.firepit.interpreter.Cell;
import dev.firepit.interpreter.Interpreter;
import dev.firepit.sandbox.Access;
import dev.firepit.template.BuiltIns;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tools that run a command or a piece of code. */
final class RunTools {
    /** Many clients give up on a call after a minute. */
    private static final int USUAL_SECONDS = 50;

    private static final Parameter COMMAND = Parameter.text("command", "A script for a login shell.");
    private static final Parameter CWD = Parameter.text("cwd", "Default: the template's folder, or the user's home.")
            .optional();
    private static final Parameter USER =
            Parameter.text("user", "Such as root. Default: the template's.").optional();
    private static final Parameter TIMEOUT = Parameter.number(
            "timeoutSeconds", 1, 3600, "It is stopped after this long. Default: %d.".formatted(USUAL_SECONDS));
    private static final Parameter CODE = Parameter.anyText("code", "The source to run.");
    private static final Parameter LANGUAGE =
            Parameter.choice("language", List.of("python", "javascript", "bash"), "Default: python.");

    private RunTools() {}

    static List<Tool> all() {
        return List.of(
                new Tool(
                        "run_command",
                        Tool.Effect.RUNS,
                        "Runs a shell command, and gives its output and exit code. Each call has a new shell, with no input. Start a server or a long job in the background: `job >log 2>&1 &`.",
                        List.of(Use.SANDBOX, COMMAND, CWD, USER, TIMEOUT),
                        RunTools::runCommand),
                new Tool(
                        "run_code",
                        Tool.Effect.RUNS,
                        "Runs code. In a sandbox of the template %s it is a notebook's cell: variables stay for the next call, the last expression is shown, and plots come back as images. In any other it runs as a script."
                                .formatted(BuiltIns.INTERPRETER),
                        List.of(Use.SANDBOX, CODE, LANGUAGE, TIMEOUT),
                        RunTools::runCode));
    }

    private static void runCommand(Use use) {
        try (Access access = use.open()) {
            run(
                    use,
                    access,
                    List.of(access.shell(), "-l", "-c", "--", use.arguments().required(COMMAND)));
        }
    }

    private static void runCode(Use use) {
        String code = use.arguments().required(CODE);
        String language = use.arguments().text(LANGUAGE).orElse("python");
        try (Access access = use.open()) {
            if (Interpreter.isIn(access.sandbox())) {
                new CellRun(use, access)
                        .run(new Cell(code, Optional.empty(), Optional.of(language), Map.of()), timeout(use));
                return;
            }
            if (code.indexOf('\0') >= 0) {
                throw FirepitException.invalid("code", "holds a NUL character; write it as an escape");
            }
            run(
                    use,
                    access,
                    switch (language) {
                        case "python" -> List.of("python3", "-u", "-c", code);
                        case "javascript" -> List.of("node", "--eval=" + code);
                        default -> List.of("bash", "-l", "-c", "--", code);
                    });
        }
    }

    private static void run(Use use, Access access, List<String> argv) {
        Arguments given = use.arguments();
        ProcessSpec spec = access.processSpec(
                        argv,
                        given.text(USER),
                        given.text(CWD),
                        Map.of(),
                        false,
                        Optional.empty(),
                        Optional.of(timeout(use)))
                .sparingDaemons();
        var printed = new Printout();
        try (ProcessOutput output = access.guest().processes().startAttached(spec, Optional.empty())) {
            use.exchange().whenOver(output::close);
            Optional<ProcessEvent.Exit> exit = follow(output, printed);
            if (use.exchange().isOver()) {
                return;
            }
            if (!printed.isEmpty()) {
                use.answer().say(printed.text(access));
            }
            exit.ifPresentOrElse(end -> sayEnd(use, end), () -> sayCutOff(use, output.pid()));
        }
    }

    private static void sayCutOff(Use use, int pid) {
        use.answer()
                .fail("guest_fault: the connection to the sandbox ended before the command did, as at a suspend or"
                        + " a rollback, so its output is incomplete. It may go on as process " + pid
                        + "; check its effect before you run it again.");
    }

    /** Empty if the connection to the guest ended first. */
    private static Optional<ProcessEvent.Exit> follow(ProcessOutput output, Printout printed) {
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

    private static void sayEnd(Use use, ProcessEvent.Exit exit) {
        if (exit.timedOut()) {
            use.answer()
                    .fail("[It was killed after %d seconds. Raise timeoutSeconds, or run it in the background.]"
                            .formatted(timeout(use).toSeconds()));
        } else if (exit.exitCode() != 0) {
            use.answer().fail("[exit code %d]".formatted(exit.exitCode()));
        } else {
            use.answer().say("[exit code 0]");
        }
    }

    private static Duration timeout(Use use) {
        return Duration.ofSeconds(use.arguments().number(TIMEOUT).orElse(USUAL_SECONDS));
    }
}
