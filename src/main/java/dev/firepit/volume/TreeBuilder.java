package dev.firepit.volume;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.TreeRemover;
import dev.firepit.base.host.TreeWalker;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Makes the files of a new volume from the entries of another, in the order of a walk. They keep their owners, modes,
 * times and hard links. A name that comes twice, as it may from a folder that was changing, keeps its first entry.
 */
public final class TreeBuilder implements AutoCloseable {
    public interface Content {
        void writeTo(ConfinedFile file) throws IOException;
    }

    private final Deque<ConfinedFile> folders = new ArrayDeque<>();
    private final FileName linksName = FileName.of(Ids.next());

    /** A temporary folder with a name for each file that has several, so that remembering them takes no memory. */
    private @Nullable ConfinedFile links;

    /** Begins in the top folder, which the last call of {@link #leave} completes. */
    public TreeBuilder(ConfinedFile volumeFolder) throws IOException {
        folders.push(VolumeFolders.makeFiles(volumeFolder));
    }

    /** Makes a folder, which gets the following entries. Returns false if the name is taken. */
    public boolean enter(FileName name) throws IOException {
        if (isTaken(name)) {
            return false;
        }
        folders.element().makeFolder(name);
        folders.push(folders.element().lookUp(name));
        return true;
    }

    /** Completes the folder that was last entered, and returns whether any other is still open. */
    public boolean leave(FileStatus status) throws IOException {
        try (var folder = folders.pop()) {
            if (folders.isEmpty() && links != null) {
                TreeRemover.remove(folder, linksName, _ -> {});
            }
            setAttributes(folder, status);
        }
        return !folders.isEmpty();
    }

    /** Adds another name for a file that has been added. Returns false if the file has yet to be added. */
    public boolean addLink(FileName name, FileStatus status) throws IOException {
        if (isTaken(name)) {
            return true;
        }
        ConfinedFile known = links;
        if (known == null || status.links() < 2) {
            return false;
        }
        try (var first = TreeWalker.unlessMissing(() -> known.lookUp(linkName(status)))) {
            if (first == null) {
                return false;
            }
            try {
                first.linkInto(folders.element(), name);
            } catch (ErrnoException e) {
                if (e.errno() != ErrnoException.EMLINK) {
                    throw e;
                }
                // The temporary name is the last that the filesystem allows.
                known.rename(linkName(status), folders.element(), name);
            }
            return true;
        }
    }

    /** Adds a regular file, of the status's length. What {@code content} doesn't write is a hole. */
    public void addFile(FileName name, FileStatus status, Content content) throws IOException {
        try (var file = folders.element().create(name)) {
            content.writeTo(file);
            file.setLength(status.size());
            complete(file, status);
        }
    }

    /** Adds a symbolic link, a pipe or a socket. A device is left out. */
    public void addOther(FileName name, FileStatus status, byte[] target) throws IOException {
        switch (status.type()) {
            case FileStatus.SYMLINK -> folders.element().makeSymlink(name, target);
            case FileStatus.FIFO, FileStatus.SOCKET -> folders.element().makeSpecial(name, status.type());
            default -> {
                return;
            }
        }
        try (var file = folders.element().lookUp(name)) {
            complete(file, status);
        }
    }

    private void complete(ConfinedFile file, FileStatus status) throws IOException {
        setAttributes(file, status);
        if (status.links() > 1) {
            if (links == null) {
                folders.getLast().makeFolder(linksName);
                links = folders.getLast().lookUp(linksName);
            }
            file.linkInto(links, linkName(status));
        }
    }

    /** An inode's number may be used again while a walk runs, so the time of its last change is part of the name. */
    private static FileName linkName(FileStatus status) throws ErrnoException {
        return FileName.of(status.inode() + "-" + status.changed());
    }

    private boolean isTaken(FileName name) throws ErrnoException {
        return TreeWalker.unlessMissing(() -> folders.element().statusOf(name)) != null;
    }

    private static void setAttributes(ConfinedFile file, FileStatus status) throws ErrnoException {
        file.setOwner(status.uid(), status.gid());
        file.setMode(status.permissions());
        file.setTimes(status.accessed(), status.modified());
    }

    @Override
    public void close() {
        folders.forEach(ConfinedFile::close);
        if (links != null) {
            links.close();
        }
    }
}
