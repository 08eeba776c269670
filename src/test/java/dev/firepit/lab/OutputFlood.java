package dev.firepit.lab;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Arrays;
import java.util.List;

/** A guest command that prints {@code ready}, waits for a line of input, and then prints more than the agent keeps. */
public record OutputFlood(LabSandbox sandbox, int pid) {
    public static final String READY = "ready\n";
    public static final int BYTES = 5_000_000;
    public static final List<String> ARGV = List.of("sh", "-c", "echo ready; read go; " + printing(BYTES));

    // Its length is prime, so that a missing or repeated chunk shifts all that follows.
    private static final String LINE = "0123456789abcdefghijklmnopqrstuvwxyz";

    /** A script that prints this many bytes. */
    public static String printing(int bytes) {
        return "yes %s | head -c %d".formatted(LINE, bytes);
    }

    public static void assertPrinted(byte[] output, int bytes) {
        byte[] wanted =
                Arrays.copyOf((LINE + "\n").repeat(bytes / LINE.length() + 1).getBytes(US_ASCII), bytes);
        assertThat(output.length).isEqualTo(bytes);
        assertThat(Arrays.mismatch(output, wanted)).as("the first wrong byte").isEqualTo(-1);
    }

    public String path() {
        return "/processes/" + pid;
    }

    public JsonNode get() {
        return sandbox.api().get(sandbox.path(path())).expect(200).json();
    }

    /**
     * Lets it print, and returns once a second command has printed twice as much. By then the first has ended, unless
     * back-pressure blocks it.
     */
    public OutputFlood release() {
        sandbox.api().post(sandbox.path(path() + "/stdin"), "\n").expect(204);
        new OutputFlood(sandbox, sandbox.start("sh", "-c", printing(2 * BYTES))).awaitExit();
        return this;
    }

    public void awaitExit() {
        eventually().until(() -> get().has("exitCode"));
    }
}
