package dev.firepit.sandbox.diff;

import static dev.firepit.base.error.ErrorCode.TOO_LARGE;
import static dev.firepit.sandbox.diff.GitFormat.ABSENT;
import static dev.firepit.sandbox.diff.GitFormat.MAX_FILE_BYTES;

import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.diff.PatchWriter.Version;
import dev.firepit.vm.agent.DiskPair;
import dev.firepit.vm.agent.EntryPair.Inode;
import java.io.IOException;
import java.util.List;

/** Turns the differences of two mounted disks into a patch. It is whole, or else refused before it begins. */
final class DiskPatch {
    private static final long MAX_TOTAL_BYTES = 256L << 20;
    private static final int OWNER_EXECUTES = 0100;

    private final DiskPair disks;
    private final DiffScope scope;
    private final List<Difference> items;
    private final long contentBytes;

    DiskPatch(DiskPair disks, DiffScope scope, Differences found) {
        if (found.truncated()) {
            throw tooLarge(
                    "more paths differ than the limit of %d, or a folder lies too deep".formatted(scope.limit()));
        }
        this.disks = disks;
        this.scope = scope;
        items = found.items();
        contentBytes = items.stream()
                .mapToLong(item -> checkedSize(item, item.entry().before())
                        + checkedSize(item, item.entry().after()))
                .sum();
        if (contentBytes > MAX_TOTAL_BYTES) {
            throw tooLarge("the files that differ have over %d MiB".formatted(MAX_TOTAL_BYTES >> 20));
        }
    }

    private static long checkedSize(Difference item, Inode inode) {
        long size = modeOf(inode) == ABSENT ? 0 : inode.size();
        if (size > MAX_FILE_BYTES) {
            throw tooLarge("'%s' has over %d MiB".formatted(DiffScope.printable(item.path()), MAX_FILE_BYTES >> 20));
        }
        return size;
    }

    private static FirepitException tooLarge(String cause) {
        return new FirepitException(
                TOO_LARGE,
                "%s, which is too much for a patch; leave out files, or give a narrower path".formatted(cause));
    }

    /** How many bytes the files have, counting both versions. */
    long contentBytes() {
        return contentBytes;
    }

    /** Paths are relative to the scope's. If that is a file, the patch has only its name. */
    void writeTo(Appendable out) throws IOException {
        var patch = new PatchWriter(out);
        String top = scope.rawPath();
        for (Difference item : items) {
            String path = item.folder() + "/" + item.entry().name();
            patch.write(
                    path.equals(top) ? item.entry().name() : path.substring(top.length() + 1),
                    read(item, item.entry().before(), DiskPair.Side.BEFORE),
                    read(item, item.entry().after(), DiskPair.Side.AFTER));
        }
    }

    private Version read(Difference item, Inode inode, DiskPair.Side side) {
        int mode = modeOf(inode);
        return mode == ABSENT
                ? Version.NONE
                : new Version(mode, disks.read(side, item.folder(), item.entry().name(), (int) inode.size()));
    }

    private static int modeOf(Inode inode) {
        return switch (inode.type()) {
            case FILE -> (inode.mode() & OWNER_EXECUTES) == 0 ? GitFormat.FILE : GitFormat.PROGRAM;
            case SYMLINK -> GitFormat.LINK;
            case DIRECTORY, OTHER -> ABSENT;
        };
    }
}
