package dev.firepit.lab;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A {@code firepit exec} of a command that prints 20 MB, whose output isn't read until the test says so. */
public final class HeldExec implements AutoCloseable {
    private static final int BYTES = 20_000_000;

    private final Process client;
    private final byte[] first;

    /** Returns once the first byte has come. */
    public HeldExec(LabServer server, LabSandbox sandbox) throws IOException {
        client = server.command("exec", "-n", sandbox.id(), "sh", "-c", OutputFlood.printing(BYTES))
                .start();
        CompletableFuture.delayedExecutor(Deadlines.BOOT.toMillis(), MILLISECONDS)
                .execute(this::close);
        first = client.getInputStream().readNBytes(1);
    }

    /** Returns once the command has stopped for want of a reader, with every buffer on its way full. */
    public void awaitStall(LabSandbox sandbox) {
        var last = new long[] {-1};
        eventually().pollInterval(Duration.ofMillis(500)).until(() -> {
            long before = last[0];
            last[0] = sandbox.api().get(sandbox.path("/processes")).json().findValues("outputBytes").stream()
                    .mapToLong(JsonNode::asLong)
                    .sum();
            return last[0] == before;
        });
    }

    public void assertGetsEveryByte() throws IOException, InterruptedException {
        var output = new ByteArrayOutputStream();
        output.writeBytes(first);
        client.getInputStream().transferTo(output);
        String notes = new String(client.getErrorStream().readAllBytes(), UTF_8);
        assertThat(client.waitFor()).as(notes).isZero();
        assertThat(notes).as("the stream was cut").contains("lost the server");
        OutputFlood.assertPrinted(output.toByteArray(), BYTES);
    }

    @Override
    public void close() {
        client.destroyForcibly();
    }
}
