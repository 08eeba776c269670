package dev.firepit.build.jobs;

import static dev.firepit.sandbox.template.CommandDefaults.ROOT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.build.dockerfile.Glob;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.agent.TreeUpload;
import java.io.ByteArrayInputStream;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The files that formatting and booting put on a stage's disk. No instruction made them, so a stage that copies or
 * mounts that disk must not get them.
 */
final class BootLeftovers {
    private static final List<String> ALWAYS = List.of(
            "/lost+found", "/proc", "/sys", "/dev", "/run/firepit", "/etc/hosts", "/etc/hostname", "/etc/machine-id");

    /** The agent mounts its kernel's modules on an empty folder in this one. An image may have its own there too. */
    private static final String MODULES = "/lib/modules";

    private static final String RESOLVER = "/etc/resolv.conf";

    /** The agent makes these where they are missing, but an instruction may too. Each comes before its parent. */
    private static final List<String> IF_MARKED = List.of(RESOLVER, "/etc", "/run/lock", "/run", "/tmp");

    /** An arbitrary modification time, which an instruction replaces by writing to the file or folder. */
    private static final Instant MARK = Instant.ofEpochSecond(1_000_000_007);

    private BootLeftovers() {}

    /** Marks what the agent has made on an empty disk. */
    static void mark(GuestFiles files) {
        String resolver = files.readText(ROOT, RESOLVER).orElse("");
        try (TreeUpload tree = files.writeTree(ROOT, "/")) {
            for (String path : IF_MARKED) {
                var marked =
                        new TreeUpload.Attributes(ROOT, files.stat(ROOT, path).mode(), MARK);
                if (path.equals(RESOLVER)) {
                    tree.file(path, marked, new ByteArrayInputStream(resolver.getBytes(ISO_8859_1)));
                } else {
                    tree.folder(path, marked);
                }
            }
            tree.finish();
        }
    }

    /** Unmarks a folder that an instruction names, and so would have made, even if it puts nothing there. */
    static void keep(GuestFiles files, String folder) {
        String path = Glob.resolve("/", folder);
        if (IF_MARKED.contains(path) && !path.equals(RESOLVER)) {
            files.find(ROOT, path).filter(BootLeftovers::isMarked).ifPresent(found -> {
                try (TreeUpload tree = files.writeTree(ROOT, path)) {
                    tree.folder(path, new TreeUpload.Attributes(ROOT, found.mode(), Instant.now()));
                    tree.finish();
                }
            });
        }
    }

    /** Whether a source may select a leftover that it doesn't name, by a wildcard or as a part of a folder. */
    static boolean areReachedBy(String source) {
        List<String> parts = Glob.partsOf(source);
        return Stream.of(ALWAYS, IF_MARKED, List.of(MODULES + "/any", "/usr" + MODULES + "/any"))
                .flatMap(List::stream)
                .map(Glob::partsOf)
                .anyMatch(path -> parts.size() <= path.size()
                        && !parts.equals(path)
                        && IntStream.range(0, parts.size()).allMatch(i -> Glob.matches(parts.get(i), path.get(i))));
    }

    /** Deletes the leftovers from a private, writable copy of a disk. */
    static void removeFrom(AttachedDisk disk) {
        GuestFiles files = disk.files();
        // The marks are read first, because deleting a file changes its folder's time.
        List<FileInfo> marked = IF_MARKED.stream()
                .flatMap(path -> entry(disk, path).stream())
                .filter(BootLeftovers::isMarked)
                .toList();
        ALWAYS.forEach(path -> entry(disk, path).ifPresent(found -> files.remove(ROOT, found.path(), true)));
        entry(disk, MODULES).filter(BootLeftovers::isFolder).ifPresent(modules -> {
            List<FileInfo> mountPoints = files.list(ROOT, modules.path()).stream()
                    .filter(child -> isEmptyFolder(files, child))
                    .toList();
            mountPoints.forEach(folder -> files.remove(ROOT, folder.path(), true));
            if (!mountPoints.isEmpty() && isEmptyFolder(files, modules)) {
                files.remove(ROOT, modules.path(), true);
            }
        });
        for (FileInfo file : marked) {
            if (!isFolder(file) || isEmptyFolder(files, file)) {
                files.remove(ROOT, file.path(), true);
            }
        }
    }

    /** Finds a file without following the last name of its path. */
    private static Optional<FileInfo> entry(AttachedDisk disk, String path) {
        int slash = path.lastIndexOf('/');
        return disk.find(path.substring(0, slash))
                .flatMap(parent -> disk.files().find(ROOT, parent.path() + path.substring(slash)));
    }

    private static boolean isMarked(FileInfo file) {
        return file.modifiedAt().equals(MARK);
    }

    private static boolean isFolder(FileInfo file) {
        return file.type() == FileInfo.Type.DIRECTORY;
    }

    private static boolean isEmptyFolder(GuestFiles files, FileInfo file) {
        return isFolder(file) && files.list(ROOT, file.path()).isEmpty();
    }
}
