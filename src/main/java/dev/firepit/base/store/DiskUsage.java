package dev.firepit.base.store;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.Subprocess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Collection;

/** Measures sets of files on btrfs, counting once what they share. */
public final class DiskUsage {
    private final Path folder;

    public DiskUsage(Store store) {
        folder = store.folder("measuring");
        HostFiles.list(folder).forEach(HostFiles::deleteTree);
    }

    /** The disk that the files take together. One that is gone counts as empty, and so do writes still in memory. */
    public long bytesOf(Collection<Path> files) {
        // btrfs finds what files share only within one folder.
        Path links = folder.resolve(Ids.next());
        try {
            HostFiles.makePrivateFolder(links);
            int count = 0;
            for (Path file : files) {
                link(links.resolve(String.valueOf(count++)), file);
            }
            String report = Subprocess.runSlow("btrfs", "filesystem", "du", "--summarize", "--raw", links);
            String[] columns = report.lines().toList().getLast().strip().split("\\s+", -1);
            // The sum of the exclusive bytes and the shared bytes.
            return Long.parseLong(columns[1]) + Long.parseLong(columns[2]);
        } catch (IOException e) {
            throw FirepitException.couldNot("measure the store", e);
        } finally {
            HostFiles.deleteTree(links);
        }
    }

    private static void link(Path link, Path file) throws IOException {
        try {
            Files.createLink(link, file);
        } catch (NoSuchFileException e) {
            // It was deleted meanwhile.
        }
    }
}
