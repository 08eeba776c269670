package dev.firepit.http.api.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessOutput;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CodingErrorAction;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The exit code and output of a command that the client waited for. */
@Schema(requiredProperties = {"exitCode", "stdout", "stderr", "timedOut", "truncated"})
@RegisterForReflection
public record ExecResult(
        @Schema(description = "128 + n after signal n.") int exitCode,

        @Schema(description = "The first 4 MiB, as UTF-8. A terminal's output counts as stdout.")
        String stdout,

        @Schema(description = "The first 4 MiB, as UTF-8.") String stderr,
        boolean timedOut,

        @Schema(description = "Whether output was left out. A stream leaves none out.")
        boolean truncated,

        @Schema(description = ExecResult.OOM_KILLED) @Nullable
        Boolean oomKilled) {
    static final String OOM_KILLED =
            "Present if it failed after the guest's kernel had killed it, or one of its processes, for lack of memory.";

    static @Nullable Boolean oomKilledOf(ProcessEvent.Exit exit) {
        return exit.oomKilled() ? Boolean.TRUE : null;
    }

    /** Reads until the command exits, even past the size limit, so that the command never blocks on its output. */
    static ExecResult collect(ProcessOutput output) {
        var stdout = new BoundedBuffer();
        var stderr = new BoundedBuffer();
        boolean gap = false;
        while (true) {
            switch (output.next()) {
                case ProcessEvent.Output chunk ->
                    (chunk.channel() == ProcessEvent.Channel.STDERR ? stderr : stdout).add(chunk.data());
                case ProcessEvent.Gap _ -> gap = true;
                case ProcessEvent.Exit exit -> {
                    return new ExecResult(
                            exit.exitCode(),
                            stdout.text(),
                            stderr.text(),
                            exit.timedOut(),
                            gap || stdout.truncated || stderr.truncated,
                            oomKilledOf(exit));
                }
            }
        }
    }

    private static final class BoundedBuffer {
        private static final int MAX_BYTES = 4 << 20;

        private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        private boolean truncated;

        void add(byte[] data) {
            int kept = Math.min(data.length, MAX_BYTES - bytes.size());
            bytes.write(data, 0, kept);
            truncated |= kept < data.length;
        }

        String text() {
            if (!truncated) {
                return bytes.toString(UTF_8);
            }
            // When it is told that more input follows, the decoder leaves out a character that the limit split.
            var text = CharBuffer.allocate(bytes.size());
            UTF_8.newDecoder()
                    .onMalformedInput(CodingErrorAction.REPLACE)
                    .decode(ByteBuffer.wrap(bytes.toByteArray()), text, false);
            return text.flip().toString();
        }
    }
}
