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

/**
 * A {@code firepit exec} of a command that prints 20 MB. Nothing reads its output until the test asks, so the stream
 * stalls.
 */
public final class HeldExec implements AutoCloseable {
    private static final int BYTES = 20_000_000;

    private final Process client;
    private final byte[] firstByte;

    /** Returns once the first byte has come. */
    public HeldExec(LabServer server, LabSandbox sandbox) throws IOException {
        client = server.command("exec", "-n", sandbox.id(), "sh", "-c", OutputFlood.printing(BYTES))
                .start();
        CompletableFuture.delayedExecutor(Deadlines.BOOT.toMillis(), MILLISECONDS)
                .execute(this::close);
        firstByte = client.getInputStream().readNBytes(1);
    }

    /** Returns once the command is blocked on its output, with every buffer between it and the client full. */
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
        output.writeBytes(firstByte);
        client.getInputStream().transferTo(output);
        String stderr = new String(client.getErrorStream().readAllBytes(), UTF_8);
        assertThat(client.waitFor()).as(stderr).isZero();
        assertThat(stderr).as("the stream was cut").contains("lost the server");
        OutputFlood.assertPrinted(output.toByteArray(), BYTES);
    }

    @Override
    public void close() {
        client.destroyForcibly();
    }
}
