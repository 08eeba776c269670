package dev.firepit.base.host;

import static dev.firepit.base.host.ErrnoException.ENOTEMPTY;

import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** Deletes a tree of any depth that a guest may be changing, and nothing outside it. */
public final class TreeRemover {
    private static final int MAX_DEPTH = 64;

    /** A folder that still isn't empty after this many passes is being filled by someone else. */
    private static final int MAX_PASSES = 4;

    private static final long SUBVOLUME_INODE = 256;

    private final Consumer<FileStatus> removed;
    private final boolean subvolumes;
    private long moves;

    private TreeRemover(Consumer<FileStatus> removed, boolean subvolumes) {
        this.removed = removed;
        this.subvolumes = subvolumes;
    }

    /** Deletes an entry and all below it. {@code removed} gets the status that each had just before. */
    public static void remove(ConfinedFile folder, FileName name, Consumer<FileStatus> removed) throws ErrnoException {
        new TreeRemover(removed, false).remove(folder, name, folder, 0);
    }

    /** Deletes a folder of the host's own, if it exists. A btrfs subvolume in it goes in one step. */
    public static void removeWithSubvolumes(Path path) throws ErrnoException {
        try (var parent = ConfinedFile.openRoot(path.toAbsolutePath().resolveSibling("."))) {
            new TreeRemover(_ -> {}, true).remove(parent, FileName.of(String.valueOf(path.getFileName())), parent, 0);
        } catch (ErrnoException e) {
            if (!e.isMissing()) {
                throw e;
            }
        }
    }

    /** @param top the topmost folder that is being deleted, once the depth is above 0 */
    private void remove(ConfinedFile parent, FileName name, ConfinedFile top, int depth) throws ErrnoException {
        FileStatus status = parent.statusOf(name);
        if (!status.isFolder()) {
            parent.unlink(name);
        } else if (depth > MAX_DEPTH) {
            // A later pass over the top finds it, so the depth needs no more descriptors or stack.
            parent.rename(name, top, FileName.of(Ids.ofRequest()));
            moves++;
            return;
        } else if (!subvolumes || status.inode() != SUBVOLUME_INODE || !deleteSubvolume(parent, name)) {
            removeFolder(parent, name, top, depth);
        }
        removed.accept(status);
    }

    private static boolean deleteSubvolume(ConfinedFile parent, FileName name) {
        try {
            parent.deleteSubvolume(name);
            return true;
        } catch (ErrnoException e) {
            // It is an ordinary folder of another filesystem, or this process may only empty it.
            return false;
        }
    }

    private void removeFolder(ConfinedFile parent, FileName name, ConfinedFile top, int depth) throws ErrnoException {
        for (int passes = 1; ; passes++) {
            long movesBefore = moves;
            try (var pinned = parent.lookUp(name);
                    var folder = pinned.open(false)) {
                empty(folder, depth == 0 ? folder : top, depth + 1);
            }
            try {
                parent.removeEmptyFolder(name);
                return;
            } catch (ErrnoException e) {
                if (depth == 0 && moves > movesBefore) {
                    passes = 0;
                }
                if (e.errno() != ENOTEMPTY || passes >= MAX_PASSES) {
                    throw e;
                }
            }
        }
    }

    private void empty(ConfinedFile folder, ConfinedFile top, int depth) throws ErrnoException {
        for (List<ConfinedFile.Child> children = folder.list(0);
                !children.isEmpty();
                children = folder.list(ConfinedFile.NEXT)) {
            for (ConfinedFile.Child child : children) {
                try {
                    remove(folder, child.name(), top, depth);
                } catch (ErrnoException e) {
                    if (!e.isMissing()) {
                        throw e;
                    }
                }
            }
        }
    }
}
