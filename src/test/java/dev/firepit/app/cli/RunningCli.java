package dev.firepit.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.LabServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** A command line that is still running, for a test to watch, type into and signal. */
public final class RunningCli implements AutoCloseable {
    private final Process process;
    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();
    private final Thread reader;

    RunningCli(ProcessBuilder command) throws IOException {
        process = command.redirectErrorStream(true).start();
        reader = Thread.ofPlatform().daemon().start(() -> {
            try {
                process.getInputStream().transferTo(printed);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    /** A bash script in which {@code firepit} is the product, aimed at this server, and {@code $1}… the arguments. */
    static ProcessBuilder script(LabServer server, String script, String... arguments) {
        var words =
                new ArrayList<>(List.of("bash", "-c", "firepit() { \"$0\" \"$@\"; }\n" + script, LabServer.binary()));
        words.addAll(List.of(arguments));
        return server.command().command(words);
    }

    /** Runs such a script, which must succeed at every step, and returns what it printed. */
    public static String bash(LabServer server, String script, String... arguments) {
        return CommandResult.of(script(server, "set -e\n" + script, arguments), new byte[0], Deadlines.BOOT)
                .succeeded()
                .stdout();
    }

    /** Both streams so far. */
    String printed() {
        return printed.toString(UTF_8);
    }

    void awaitPrinted(String text) {
        Deadlines.eventually().atMost(Deadlines.BOOT).until(() -> printed().contains(text) || !reader.isAlive());
        assertThat(printed()).contains(text);
    }

    void type(String keys) throws IOException {
        process.getOutputStream().write(keys.getBytes(UTF_8));
        process.getOutputStream().flush();
    }

    void signal(String name) {
        CommandResult.of("bash", "-c", "kill -s \"$0\" \"$1\"", name, Long.toString(process.pid()))
                .succeeded();
    }

    void awaitExit(int status) throws InterruptedException {
        assertThat(process.waitFor(Deadlines.BOOT.toMillis(), MILLISECONDS) && reader.join(Deadlines.STEP))
                .as(this::printed)
                .isTrue();
        assertThat(process.exitValue()).as(this::printed).isEqualTo(status);
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
    }
}
