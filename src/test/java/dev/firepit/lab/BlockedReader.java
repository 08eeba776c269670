package dev.firepit.lab;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A guest program that blocks reading from two connections to the lab's internet and one to itself, and records which
 * of them are reset.
 */
public record BlockedReader(LabSandbox sandbox, String file) {
    /** The policy that its sandbox needs. */
    public static final Map<String, ?> NETWORK = Map.of("allow", List.of(Internet.SITE + ":7000"));

    /** Starts the program, under the command {@code wrapper} if one is given. */
    public static BlockedReader start(LabSandbox sandbox, String... wrapper) {
        var reader = new BlockedReader(sandbox, sandbox.newFolder() + "/fates");
        try {
            String script = Files.readString(Internet.resource("guest/waiter.py"));
            sandbox.upload(reader.file, new byte[0]);
            sandbox.start(Stream.concat(Stream.of(wrapper), Stream.of("python3", "-c", script, reader.file))
                    .toArray(String[]::new));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        eventually().untilAsserted(reader::assertWaiting);
        return reader;
    }

    /** The same program in a copy of the sandbox. */
    public BlockedReader in(LabSandbox other) {
        return new BlockedReader(other, file);
    }

    public void assertWaiting() {
        assertThat(recordedEvents()).containsExactly("waiting");
    }

    /** Waits until both outside connections are reset. The loopback connection must stay open. */
    public void awaitResets() {
        eventually()
                .untilAsserted(() ->
                        assertThat(recordedEvents()).containsExactlyInAnyOrder("waiting", "ipv4 reset", "ipv6 reset"));
    }

    private List<String> recordedEvents() {
        return sandbox.run("cat", file).lines().toList();
    }
}
