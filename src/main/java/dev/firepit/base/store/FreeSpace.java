package dev.firepit.base.store;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Measures the space that is really free on btrfs. Its {@code statfs} still counts as free the space that is reserved
 * for writes in the page cache, so that is subtracted.
 */
final class FreeSpace {
    private final Path folder;
    private final List<Path> reservationFiles;

    FreeSpace(Path folder) throws IOException {
        this.folder = folder;
        Path device = Path.of(Files.getFileStore(folder).name());
        String name = String.valueOf((Files.exists(device) ? device.toRealPath() : device).getFileName());
        // A container may have no sysfs, and then has only statfs to go by.
        reservationFiles = HostFiles.list(Path.of("/sys/fs/btrfs")).stream()
                .filter(volume -> Files.exists(volume.resolve("devices").resolve(name), LinkOption.NOFOLLOW_LINKS))
                .flatMap(volume ->
                        Stream.of("bytes_may_use", "bytes_reserved").map(volume.resolve("allocation/data")::resolve))
                .toList();
    }

    long bytes() {
        try {
            // Read the counters in the order in which bytes move through them, so that none is missed in between.
            long reserved = 0;
            for (Path file : reservationFiles) {
                reserved += Long.parseLong(Files.readAllLines(file).getFirst().strip());
            }
            return Math.max(0, folder.toFile().getUsableSpace() - reserved);
        } catch (IOException e) {
            throw FirepitException.couldNot("measure the store", e);
        }
    }
}
