package dev.firepit.volume.nfs;

import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.ServedFiles;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Finds the file that a handle stands for. Every way of finding it ends in a lookup by name from the top of the mount,
 * so a forged handle can only find a file that the guest could have listed.
 */
final class FileFinder {
    /** This many names are always shorter than the longest path that Linux takes. */
    private static final int NAMES_PER_LOOKUP = 15;

    private static final int MAX_SEARCH_DEPTH = 256;

    /** A search remembers every folder that it passes, but only this many other files. */
    private static final int FILES_REMEMBERED_BY_SEARCH = 16_384;

    private final SharedVolume volume;
    private final ConfinedFile top;
    private final long topInode;

    FileFinder(SharedVolume volume, ConfinedFile top) throws ErrnoException {
        this.volume = volume;
        this.top = top;
        topInode = top.status().inode();
    }

    /**
     * Pins the file, or fails with {@code STALE}. On that answer a guest looks the path up again, which it can't do for
     * a working folder or an open file. So only those are worth a search of the whole mount.
     */
    ConfinedFile find(NfsHandle handle, boolean isOpenInGuest) throws IOException {
        if (handle.isTop()) {
            return top.lookUp(List.of());
        }
        ConfinedFile found = whereLastSeen(handle);
        if (found == null) {
            // A rename may have been made and not yet remembered.
            synchronized (volume.namespaceLock()) {
                found = whereLastSeen(handle);
            }
        }
        if (found == null && askFilesystem(handle.inode())) {
            found = whereLastSeen(handle);
        }
        if (found == null && (handle.isFolder() || isOpenInGuest) && new Search(handle).isUnder(top, topInode, 0)) {
            found = whereLastSeen(handle);
        }
        if (found == null) {
            throw NfsStatus.STALE.error();
        }
        return found;
    }

    private @Nullable ConfinedFile whereLastSeen(NfsHandle handle) throws IOException {
        Optional<List<FileName>> path = volume.lastPath(topInode, handle.inode());
        if (path.isEmpty()) {
            return null;
        }
        try (var undo = new Undo()) {
            ConfinedFile file = undo.add(lookUp(path.get()), ConfinedFile::close);
            if (file.status().inode() != handle.inode()) {
                return null;
            }
            if (ServedFiles.generation(file) != handle.generation()) {
                throw NfsStatus.STALE.error();
            }
            undo.dismiss();
            return file;
        } catch (ErrnoException e) {
            requireMoved(e);
            return null;
        }
    }

    private ConfinedFile lookUp(List<FileName> names) throws ErrnoException {
        int next = Math.min(NAMES_PER_LOOKUP, names.size());
        ConfinedFile file = top.lookUp(names.subList(0, next));
        for (; next < names.size(); next += NAMES_PER_LOOKUP) {
            try (ConfinedFile folder = file) {
                file = folder.lookUp(names.subList(next, Math.min(next + NAMES_PER_LOOKUP, names.size())));
            }
        }
        return file;
    }

    /** Throws the failure, unless it only says that the path now leads elsewhere. */
    private static void requireMoved(ErrnoException failure) throws ErrnoException {
        if (!failure.isMissing()
                && failure.errno() != ErrnoException.ENOTDIR
                && failure.errno() != ErrnoException.ELOOP
                && failure.errno() != ErrnoException.EXDEV) {
            throw failure;
        }
    }

    /** btrfs knows each inode's name. Returns whether that led to a place in this mount, which is then remembered. */
    private boolean askFilesystem(long inode) throws IOException {
        List<FileName> prefix;
        List<FileName> path;
        try {
            prefix = ServedFiles.btrfsPath(top, topInode);
            path = ServedFiles.btrfsPath(top, inode);
        } catch (ErrnoException e) {
            if (e.errno() == ErrnoException.ENOENT) {
                throw NfsStatus.STALE.error();
            }
            return false;
        }
        if (path.size() <= prefix.size() || !path.subList(0, prefix.size()).equals(prefix)) {
            return false;
        }
        try (var pinned = new Undo()) {
            ConfinedFile folder = top;
            long folderInode = topInode;
            for (FileName name : path.subList(prefix.size(), path.size())) {
                folder = pinned.add(folder.lookUp(name), ConfinedFile::close);
                long child = folder.status().inode();
                volume.remember(child, folderInode, name);
                folderInode = child;
            }
            return true;
        } catch (ErrnoException e) {
            requireMoved(e);
            return false;
        }
    }

    /** A walk of the mount, which leaves the way to the file in the cache. */
    private final class Search {
        private final long wanted;
        private int filesRemembered;

        Search(NfsHandle handle) {
            wanted = handle.inode();
        }

        boolean isUnder(ConfinedFile folder, long folderInode, int depth) throws ErrnoException {
            try (ConfinedFile listing = folder.open(false)) {
                for (var children = listing.list(0); !children.isEmpty(); children = listing.list(ConfinedFile.NEXT)) {
                    for (ConfinedFile.Child child : children) {
                        if (visit(folder, folderInode, child.name(), depth)) {
                            return true;
                        }
                    }
                }
                return false;
            }
        }

        private boolean visit(ConfinedFile folder, long folderInode, FileName name, int depth) throws ErrnoException {
            try (ConfinedFile file = folder.lookUp(name)) {
                FileStatus status = file.status();
                boolean found = status.inode() == wanted
                        || (status.isFolder() && depth < MAX_SEARCH_DEPTH && isUnder(file, status.inode(), depth + 1));
                if (found || status.isFolder() || filesRemembered++ < FILES_REMEMBERED_BY_SEARCH) {
                    volume.remember(status.inode(), folderInode, name);
                }
                return found;
            } catch (ErrnoException e) {
                requireMoved(e);
                return false;
            }
        }
    }
}
