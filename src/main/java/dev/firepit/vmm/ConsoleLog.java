package dev.firepit.vmm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.host.Descriptor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;

/**
 * The end of what a VMM and its guest printed. They write into a named pipe, which bounds them while no server reads
 * it; the server moves that into a file of bounded size.
 */
final class ConsoleLog implements AutoCloseable {
    private static final int KEPT_BYTES = 64 * 1024;
    private static final int SHOWN_LINES = 8;
    private static final int SHOWN_COLUMNS = 200;

    private final Path file;
    private final Descriptor pipe;

    ConsoleLog(Path folder) throws IOException {
        file = folder.resolve("console.log");
        pipe = Descriptor.openFifo(pipeIn(folder));
    }

    static Path pipeIn(Path folder) {
        return folder.resolve("console.fifo");
    }

    Descriptor pipe() {
        return pipe;
    }

    synchronized void drain() {
        // One byte first: nearly always there is nothing, and no buffer is needed.
        var first = new byte[1];
        if (pipe.readAvailable(first) == 0) {
            return;
        }
        var rest = new byte[KEPT_BYTES];
        int count = pipe.readAvailable(rest);
        try {
            try (var log = Files.newOutputStream(file, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
                log.write(first);
                log.write(rest, 0, count);
            }
            if (Files.size(file) > 2 * KEPT_BYTES) {
                byte[] all = Files.readAllBytes(file);
                Files.write(file, Arrays.copyOfRange(all, all.length - KEPT_BYTES, all.length));
            }
        } catch (IOException e) {
            // On a full disk the console is lost rather than the VM.
        }
    }

    /** The last lines, joined into one that is safe to print. */
    synchronized String tail() {
        drain();
        try {
            List<String> lines = new String(Files.readAllBytes(file), UTF_8)
                    .lines()
                    .map(line -> line.replaceAll("\\p{C}", "").strip())
                    .filter(line -> !line.isEmpty())
                    .map(line -> line.substring(0, Math.min(line.length(), SHOWN_COLUMNS)))
                    .toList();
            return String.join(" | ", lines.subList(Math.max(0, lines.size() - SHOWN_LINES), lines.size()));
        } catch (IOException e) {
            return "";
        }
    }

    @Override
    public void close() {
        pipe.close();
    }
}
