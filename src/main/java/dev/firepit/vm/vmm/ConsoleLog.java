package dev.firepit.vm.vmm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.FileHandle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * The most recent output of a VMM and its guest. They write into a named pipe, which limits the output while no server
 * reads it. The server drains the pipe into a file of bounded size.
 */
final class ConsoleLog implements AutoCloseable {
    private static final int KEPT_BYTES = 64 * 1024;
    private static final int SHOWN_LINES = 8;

    /** Enough to reach from the end of a kernel's stack trace back to its cause. */
    private static final int READ_LINES = 100;

    private static final int SHOWN_COLUMNS = 200;
    private static final Pattern UNPRINTABLE = Pattern.compile("\\p{C}");

    private final Path file;
    private final FileHandle pipe;
    private boolean unread = true;
    private Optional<OomReports> oomReports = Optional.empty();

    ConsoleLog(Path folder) throws IOException {
        file = folder.resolve("console.log");
        pipe = FileHandle.openFifo(pipeIn(folder));
    }

    static Path pipeIn(Path folder) {
        return folder.resolve("console.fifo");
    }

    FileHandle pipe() {
        return pipe;
    }

    synchronized void onOomKill(Consumer<String> listener) {
        oomReports = Optional.of(new OomReports(listener));
    }

    synchronized void drain() {
        // One byte first: nearly always there is nothing, and no buffer is needed.
        var first = new byte[1];
        if (pipe.readAvailable(first) == 0) {
            return;
        }
        unread = true;
        var rest = new byte[KEPT_BYTES];
        int count = pipe.readAvailable(rest);
        oomReports.ifPresent(
                reports -> reports.scan(new String(first, ISO_8859_1) + new String(rest, 0, count, ISO_8859_1)));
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
            // If the disk is full, drop the console output instead of failing the VM.
        }
    }

    /** The last lines, joined into one that is safe to print. */
    String tail() {
        return String.join(" | ", last(lines(), SHOWN_LINES));
    }

    /** The last line, if anything has been printed since the last call. */
    synchronized Optional<String> newLastLine() {
        drain();
        if (!unread) {
            return Optional.empty();
        }
        unread = false;
        return last(lines(), 1).stream().findFirst();
    }

    /** The last lines, each safe to print. */
    synchronized List<String> lines() {
        drain();
        try {
            return last(new String(Files.readAllBytes(file), UTF_8).lines().toList(), READ_LINES).stream()
                    .map(line -> UNPRINTABLE.matcher(line).replaceAll("").strip())
                    .filter(line -> !line.isEmpty())
                    .map(line -> line.substring(0, Math.min(line.length(), SHOWN_COLUMNS)))
                    .toList();
        } catch (IOException e) {
            return List.of();
        }
    }

    private static List<String> last(List<String> lines, int count) {
        return lines.subList(Math.max(0, lines.size() - count), lines.size());
    }

    @Override
    public void close() {
        pipe.close();
    }
}
