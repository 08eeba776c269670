package dev.firepit.host;

import static dev.firepit.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Runs a short host program from an argument list, never through a shell. */
public final class HostCommand {
    public static final String SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    private HostCommand() {}

    /** Finds a program on the PATH or in the system's folders, which {@code su} leaves off the PATH. */
    public static Optional<Path> find(String program) {
        String path = Objects.requireNonNullElse(System.getenv("PATH"), "") + ":" + SYSTEM_PATH;
        return Arrays.stream(path.split(":", -1))
                .filter(folder -> folder.startsWith("/"))
                .map(folder -> Path.of(folder).resolve(program))
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst();
    }

    public static Path require(String program) {
        return find(program)
                .orElseThrow(() -> new FirepitException(
                        HOST_FAULT,
                        "%s is not installed; `%s` names its package".formatted(program, Hint.command("doctor"))));
    }

    /** Returns the program's output, or throws with it. */
    public static String run(Object... argv) {
        return feed("", argv);
    }

    /** Like {@link #run}, with a small text as the program's input. */
    public static String feed(String input, Object... argv) {
        String[] words = Arrays.stream(argv).map(String::valueOf).toArray(String[]::new);
        String shown = String.join(" ", words);
        words[0] = require(words[0]).toString();
        var builder = new ProcessBuilder(List.of(words)).redirectErrorStream(true);
        builder.environment().put("LC_ALL", "C");
        try {
            Process process = builder.start();
            try (var stdin = process.getOutputStream()) {
                stdin.write(input.getBytes(UTF_8));
            } catch (IOException e) {
                // It ended without reading; its output says why.
            }
            String output;
            try (var stdout = process.getInputStream()) {
                output = new String(stdout.readAllBytes(), UTF_8).strip();
            }
            if (process.onExit().join().exitValue() != 0) {
                throw new FirepitException(HOST_FAULT, "`%s` failed: %s".formatted(shown, output.replace('\n', ' ')));
            }
            return output;
        } catch (IOException e) {
            throw FirepitException.couldNot("run `" + shown + "`", e);
        }
    }
}
