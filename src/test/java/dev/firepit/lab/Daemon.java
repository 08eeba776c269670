package dev.firepit.lab;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.awaitility.core.ConditionTimeoutException;
import org.jspecify.annotations.Nullable;

/** A third-party server, such as PostgreSQL, that runs in the lab with a temporary folder of its own. */
final class Daemon implements AutoCloseable {
    /** Below the kernel's ephemeral range, so that nothing else takes a port while its server is stopped. */
    private static final AtomicInteger NEXT_PORT = new AtomicInteger(21000);

    private final Path folder;
    private @Nullable Process process;

    Daemon(String name) {
        ClosedNetwork.require();
        try {
            folder = Files.createTempDirectory("firepit-" + name);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static int freePort() {
        try (var socket = new ServerSocket(NEXT_PORT.getAndIncrement())) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Path folder() {
        return folder;
    }

    void start(List<String> command, BooleanSupplier ready) {
        try {
            Process started = new ProcessBuilder(command)
                    .directory(folder.toFile())
                    .redirectErrorStream(true)
                    .redirectOutput(Redirect.appendTo(folder.resolve("log").toFile()))
                    .start();
            process = started;
            Deadlines.eventually().until(() -> !started.isAlive() || ready.getAsBoolean());
            assertThat(started.isAlive()).as(this::logTail).isTrue();
        } catch (IOException | ConditionTimeoutException e) {
            throw new AssertionError(command + " didn't start\n" + logTail(), e);
        }
    }

    boolean isUp() {
        return process != null && process.isAlive();
    }

    /** Sends a signal such as {@code INT}, and waits for the exit. */
    void stop(String signal) {
        if (process != null && process.isAlive()) {
            new Proc(process.pid()).signal(signal);
            process.onExit().orTimeout(Deadlines.STEP.toMillis(), MILLISECONDS).join();
        }
    }

    private String logTail() {
        return CommandResult.of("tail", "-n", "30", folder.resolve("log").toString())
                .stdout();
    }

    @Override
    public void close() {
        stop("KILL");
        CommandResult.of("rm", "-r", folder.toString()).succeeded();
    }
}
