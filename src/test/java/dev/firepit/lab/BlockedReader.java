package dev.firepit.lab;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A program in a guest that waits, without sending, on two connections to the lab's internet and one to itself. */
public record BlockedReader(LabSandbox sandbox, String file) {
    /** The policy that its sandbox needs. */
    public static final Map<String, ?> NETWORK = Map.of("allow", List.of(Internet.SITE + ":7000"));

    /** {@code wrapper} is a command that runs it, if any. */
    public static BlockedReader start(LabSandbox sandbox, String... wrapper) {
        var waiter = new BlockedReader(sandbox, sandbox.newFolder() + "/fates");
        try {
            String script = Files.readString(Internet.resource("guest/waiter.py"));
            sandbox.upload(waiter.file, new byte[0]);
            sandbox.start(Stream.concat(Stream.of(wrapper), Stream.of("python3", "-c", script, waiter.file))
                    .toArray(String[]::new));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        eventually().untilAsserted(waiter::assertWaiting);
        return waiter;
    }

    public BlockedReader in(LabSandbox other) {
        return new BlockedReader(other, file);
    }

    public void assertWaiting() {
        assertThat(notes()).containsExactly("waiting");
    }

    /** Its connection to itself must be left alone. */
    public void awaitResets() {
        eventually()
                .untilAsserted(
                        () -> assertThat(notes()).containsExactlyInAnyOrder("waiting", "ipv4 reset", "ipv6 reset"));
    }

    private List<String> notes() {
        return sandbox.run("cat", file).lines().toList();
    }
}
