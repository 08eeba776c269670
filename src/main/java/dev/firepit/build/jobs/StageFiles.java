package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static dev.firepit.sandbox.template.CommandDefaults.ROOT;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.vm.agent.FileInfo;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * The files of another disk, as the source of a COPY or ADD. The disk is attached to the stage's own VM, which copies
 * the files itself, so their content never passes through the host.
 */
final class StageFiles implements CopySource {
    private static final int MAX_MATCHES = 10_000;
    private static final int MAX_PATH_LENGTH = 2048;

    /** Bounds the folders and linked files that one source makes the server remember. */
    private static final long MAX_REMEMBERED_BYTES = 64L << 20;

    private static final int BYTES_PER_NAME = 200;

    private final String identity;
    private final boolean literal;
    private final Function<String, AttachedDisk> attach;

    /**
     * Reads sources from a disk.
     *
     * @param identity changes whenever the disk's files do
     * @param literal whether a source has no wildcards
     * @param attach is called with the source, only when the step runs, and not when it is cached
     */
    StageFiles(String identity, boolean literal, Function<String, AttachedDisk> attach) {
        this.identity = identity;
        this.literal = literal;
        this.attach = attach;
    }

    @Override
    public boolean hasOwners() {
        return true;
    }

    @Override
    public String identity(String source, PathFilter filter) {
        return identity + " " + source + filter.identity();
    }

    @Override
    public void read(String source, PathFilter filter, Consumer<Item> reader) {
        AttachedDisk disk = attach.apply(source);
        var walk = new Walk(disk, filter, filter.before(reader));
        for (String path : literal || !Glob.hasWildcard(source) ? List.of(source) : matches(disk, source)) {
            List<String> names = Glob.partsOf(path);
            walk.send(disk.require(path), names.isEmpty() ? "" : names.getLast(), "", 0);
        }
    }

    private static List<String> matches(AttachedDisk disk, String source) {
        List<String> paths = List.of("");
        for (String part : Glob.partsOf(source)) {
            var deeper = new ArrayList<String>();
            for (String folder : paths) {
                if (!Glob.hasWildcard(part)) {
                    deeper.add(folder + "/" + part);
                    continue;
                }
                disk.find(folder)
                        .filter(found -> found.type() == FileInfo.Type.DIRECTORY)
                        .ifPresent(found -> disk.files().forEachIn(ROOT, found.path(), (child, _) -> {
                            if (Glob.matches(part, child.name())) {
                                deeper.add(folder + "/" + child.name());
                            }
                            if (deeper.size() > MAX_MATCHES) {
                                throw new FirepitException(
                                        BUILD_FAILED,
                                        "'%s' matches over %d files; copy their folder".formatted(source, MAX_MATCHES));
                            }
                        }));
            }
            paths = deeper;
        }
        return paths.stream()
                .sorted()
                .filter(path -> disk.find(path).isPresent())
                .toList();
    }

    private static final class Walk {
        private final AttachedDisk disk;
        private final PathFilter filter;
        private final Consumer<Item> reader;
        private final TarArchiveEntry anyEntry = new TarArchiveEntry("item");
        private final Map<Long, Item> linkTargets = new HashMap<>();
        private long rememberedBytes;

        Walk(AttachedDisk disk, PathFilter filter, Consumer<Item> reader) {
            this.disk = disk;
            this.filter = filter;
            this.reader = reader;
        }

        /** {@code inode} is 0 unless the file has other names. Devices, sockets and pipes are left out. */
        void send(FileInfo file, String match, String below, long inode) {
            if (file.type() == FileInfo.Type.OTHER) {
                return;
            }
            var item = new Item(match, below, file.tarEntry("item"), InputStream.nullInputStream(), null, file.path());
            boolean entered = file.type() == FileInfo.Type.DIRECTORY && (below.isEmpty() || filter.enters(below));
            if (!entered && !filter.wants(item)) {
                return;
            }
            if (file.name().contains("\ufffd")) {
                throw new FirepitException(
                        BUILD_FAILED,
                        "the name of '%s' isn't UTF-8; rename it, or leave it out with --exclude".formatted(below));
            }
            reader.accept(inode == 0 ? item : linked(item, inode));
            if (entered) {
                sendInside(file.path(), match, below.isEmpty() ? "" : below + "/");
            }
        }

        /** Subfolders wait until the listing has ended, so that the walk holds one connection at any depth. */
        private void sendInside(String path, String match, String prefix) {
            var folders = new ArrayList<FileInfo>();
            disk.files().forEachIn(ROOT, path, (child, inode) -> {
                if (child.type() == FileInfo.Type.DIRECTORY) {
                    remember(child.path().length());
                    folders.add(child);
                } else {
                    send(child, match, prefix + child.name(), inode);
                }
            });
            for (FileInfo folder : folders) {
                if (prefix.length() > MAX_PATH_LENGTH) {
                    throw new FirepitException(BUILD_FAILED, "the folders are nested too deeply");
                }
                send(folder, match, prefix + folder.name(), 0);
                rememberedBytes -= BYTES_PER_NAME + folder.path().length();
            }
        }

        /** Returns the item itself for a file's first name, and a hard link to that for any other. */
        private Item linked(Item item, long inode) {
            Item first = linkTargets.get(inode);
            if (first == null) {
                remember(item.relativePath().length());
                linkTargets.put(inode, new Item(item.match(), item.relativePath(), anyEntry, item.content(), null));
                return item;
            }
            return new Item(
                    item.match(),
                    item.relativePath(),
                    new TarArchiveEntry("item", TarConstants.LF_LINK),
                    item.content(),
                    first);
        }

        private void remember(int nameLength) {
            rememberedBytes += BYTES_PER_NAME + nameLength;
            if (rememberedBytes > MAX_REMEMBERED_BYTES) {
                throw new FirepitException(
                        BUILD_FAILED, "the source has too many folders and hard links; copy it in several steps");
            }
        }
    }
}
