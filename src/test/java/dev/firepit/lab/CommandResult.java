package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** A host command that has ended, with all that it printed. */
public final class CommandResult {
    private final List<String> command;
    private final int exitCode;
    private final byte[] stdout;
    private final String stderr;

    private CommandResult(List<String> command, int exitCode, byte[] stdout, String stderr) {
        this.command = command;
        this.exitCode = exitCode;
        this.stdout = stdout;
        this.stderr = stderr;
    }

    public static CommandResult of(String... command) {
        return of(new ProcessBuilder(command), new byte[0], Deadlines.STEP);
    }

    public static CommandResult of(ProcessBuilder builder, byte[] stdin, Duration deadline) {
        try {
            // Files, not pipes: a server that the command leaves in the background could hold a pipe open.
            Path out = Files.createTempFile("firepit-run", ".out");
            Path err = Files.createTempFile("firepit-run", ".err");
            try {
                Process process = builder.redirectOutput(out.toFile())
                        .redirectError(err.toFile())
                        .start();
                Thread.startVirtualThread(() -> feed(process, stdin));
                boolean ended = process.waitFor(deadline.toMillis(), MILLISECONDS);
                String stderr = new String(Files.readAllBytes(err), UTF_8);
                if (!ended) {
                    process.destroyForcibly();
                    throw new AssertionError("%s ran over %s:%n%s".formatted(builder.command(), deadline, stderr));
                }
                return new CommandResult(
                        List.copyOf(builder.command()), process.exitValue(), Files.readAllBytes(out), stderr);
            } finally {
                Files.delete(out);
                Files.delete(err);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError(e);
        }
    }

    private static void feed(Process process, byte[] stdin) {
        try (var pipe = process.getOutputStream()) {
            pipe.write(stdin);
        } catch (IOException e) {
            // A command may end without reading its input.
        }
    }

    public int exitCode() {
        return exitCode;
    }

    public String stdout() {
        return new String(stdout, UTF_8);
    }

    public byte[] stdoutBytes() {
        return stdout.clone();
    }

    public String stderr() {
        return stderr;
    }

    /** Fails the test unless the exit code is 0. */
    public CommandResult succeeded() {
        assertThat(exitCode).as("%s", this).isZero();
        return this;
    }

    @Override
    public String toString() {
        return "%s exited with %d%nstdout: %.2000s%nstderr: %.4000s".formatted(command, exitCode, stdout(), stderr);
    }
}
