package dev.firepit.base.host;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs a short host program from an argument list, never through a shell, and kills it at a deadline. */
public final class Subprocess {
    public static final String SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    /** Both timeouts are generous, because a loaded host must not look like a hung one. */
    private static final Duration QUICK_TIMEOUT = Duration.ofMinutes(2);

    private static final Duration SLOW_TIMEOUT = Duration.ofMinutes(30);

    private Subprocess() {}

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
        return runWithin(QUICK_TIMEOUT, "", argv);
    }

    /** Like {@link #run}, for a program whose time grows with the amount of data, or that waits for a disk. */
    public static String runSlow(Object... argv) {
        return runWithin(SLOW_TIMEOUT, "", argv);
    }

    /** Like {@link #run}, with a small text as the program's input. */
    public static String runWithInput(String input, Object... argv) {
        return runWithin(QUICK_TIMEOUT, input, argv);
    }

    static String runWithin(Duration deadline, String input, Object... argv) {
        String[] command = Arrays.stream(argv).map(String::valueOf).toArray(String[]::new);
        String shown = String.join(" ", command);
        command[0] = require(command[0]).toString();
        var builder = new ProcessBuilder(List.of(command)).redirectErrorStream(true);
        builder.environment().put("LC_ALL", "C");
        Process process;
        try {
            process = builder.start();
        } catch (IOException e) {
            throw FirepitException.couldNot("run `" + shown + "`", e);
        }
        try {
            // On another thread, because a program that waits for a hung disk outlasts even SIGKILL, and so does its
            // pipe.
            String output = CompletableFuture.supplyAsync(() -> communicate(process, input), Thread::startVirtualThread)
                    .orTimeout(deadline.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
            if (process.exitValue() != 0) {
                throw new FirepitException(HOST_FAULT, "`%s` failed: %s".formatted(shown, output.replace('\n', ' ')));
            }
            return output;
        } catch (CompletionException e) {
            kill(process);
            if (e.getCause() instanceof UncheckedIOException failure) {
                throw FirepitException.couldNot("run `" + shown + "`", Objects.requireNonNull(failure.getCause()));
            }
            if (e.getCause() instanceof TimeoutException) {
                throw new FirepitException(
                        HOST_FAULT,
                        "`%s` didn't end within %d s, and was killed; look for a hung disk in `dmesg`"
                                .formatted(shown, deadline.toSeconds()));
            }
            throw e;
        }
    }

    /** Writes the input, and returns the output once the program has ended. */
    private static String communicate(Process process, String input) {
        try (var stdin = process.getOutputStream()) {
            stdin.write(input.getBytes(UTF_8));
        } catch (IOException e) {
            // It ended without reading; its output says why.
        }
        try (var stdout = process.getInputStream()) {
            String output = new String(stdout.readAllBytes(), UTF_8).strip();
            process.onExit().join();
            return output;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Kills a program and all that it has started, and waits for none of them. */
    public static void kill(Process process) {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.toHandle().destroyForcibly();
        descendants.forEach(ProcessHandle::destroyForcibly);
    }
}
