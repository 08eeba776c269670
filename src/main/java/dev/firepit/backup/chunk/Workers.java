package dev.firepit.backup.chunk;

import dev.firepit.host.HostInfo;
import dev.firepit.host.Parallel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/** Works on a span's chunks side by side, leaving half of a large host's CPUs to its sandboxes. */
final class Workers {
    interface Step {
        void run(int chunk) throws IOException;
    }

    private Workers() {}

    static void forEach(List<Integer> chunks, Step step) throws IOException {
        try {
            Parallel.forEach(chunks, Math.max(2, HostInfo.cpus() / 2), chunk -> {
                try {
                    step.run(chunk);
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            });
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }
}
