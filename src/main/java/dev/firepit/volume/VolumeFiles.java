package dev.firepit.volume;

import static dev.firepit.base.error.ErrorCode.TOO_LARGE;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.TreeRemover;
import dev.firepit.base.host.TreeWalker;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads and changes a volume's files for clients, with no sandbox. A change is on the disk when its call returns. */
@Singleton
public final class VolumeFiles {
    /** What one listing may hold in memory, counting its paths, its links' targets, and this much for each entry. */
    private static final long MAX_LISTING_BYTES = 32 << 20;

    private static final int ENTRY_BYTES = 256;
    private static final int CHUNK_BYTES = 128 << 10;

    private interface Call<T> {
        T on(ConfinedFile top) throws IOException;
    }

    private final VolumeFolders folders;
    private final VolumeSpace space;

    VolumeFiles(VolumeFolders folders, VolumeSpace space) {
        this.folders = folders;
        this.space = space;
    }

    /** Describes a file, or a link itself. */
    public VolumeEntry stat(Volume volume, VolumePath path) {
        return call(volume, path, "look at", top -> entry(top, path));
    }

    private static VolumeEntry entry(ConfinedFile top, VolumePath path) throws ErrnoException {
        try (var file = top.lookUp(path.names())) {
            return VolumeEntry.of(path, file);
        }
    }

    /** Lists a folder to this depth, by path. */
    public List<VolumeEntry> list(Volume volume, VolumePath path, int depth) {
        return call(volume, path, "list", top -> {
            var listing = new Listing();
            try (var folder = VolumeEditor.openFolder(top, path.names())) {
                TreeWalker.walk(folder, listing.visitor(path, depth));
            }
            listing.entries.sort(Comparator.comparing(VolumeEntry::path));
            return listing.entries;
        });
    }

    private static final class Listing {
        final List<VolumeEntry> entries = new ArrayList<>();
        long bytes;

        TreeWalker.Visitor visitor(VolumePath folder, int depth) {
            return (name, file, _) -> {
                VolumePath path = folder.resolve(List.of(name));
                VolumeEntry entry = TreeWalker.unlessMissing(() -> VolumeEntry.of(path, file));
                if (entry != null) {
                    add(entry);
                }
                return depth > 1 ? visitor(path, depth - 1) : null;
            };
        }

        void add(VolumeEntry entry) {
            bytes += ENTRY_BYTES
                    + entry.path().length()
                    + String.valueOf(entry.target()).length();
            if (bytes > MAX_LISTING_BYTES) {
                throw new FirepitException(
                        TOO_LARGE, "the folder has too many entries to list; download it as an archive instead");
            }
            entries.add(entry);
        }
    }

    public void read(Volume volume, VolumePath path, OutputStream out) {
        var _ = call(volume, path, "read", top -> {
            try (var file = top.lookUp(path.names())) {
                FileStatus status = file.status();
                if (status.isFolder() || status.isSymlink()) {
                    throw new ErrnoException(status.isFolder() ? ErrnoException.EISDIR : ErrnoException.ELOOP);
                }
                if (!status.isRegular()) {
                    throw FirepitException.invalid("path", "'%s' is a pipe, a socket or a device".formatted(path));
                }
                try (var content = file.open(false)) {
                    send(content, content.status().size(), path, out);
                }
                return true;
            }
        });
    }

    /** Sends this many bytes, however a guest extends the file meanwhile. */
    static void send(ConfinedFile file, long length, Object name, OutputStream out) throws IOException {
        var buffer = ByteBuffer.allocate((int) Math.min(CHUNK_BYTES, length));
        for (long at = 0; at < length; at += buffer.position()) {
            buffer.clear().limit((int) Math.min(buffer.capacity(), length - at));
            if (file.read(buffer, at) < buffer.limit()) {
                throw new FirepitException(
                        WRONG_STATE, "'%s' was cut short while it was read; try again".formatted(name));
            }
            out.write(buffer.array(), 0, buffer.position());
        }
    }

    /** Writes a folder's contents as a tar. */
    public void readArchive(Volume volume, VolumePath path, OutputStream out) {
        var _ = call(volume, path, "read", top -> {
            try (var folder = VolumeEditor.openFolder(top, path.names())) {
                VolumeTarWriter.write(folder, out);
                return true;
            }
        });
    }

    /** Unpacks a tar into a folder, which is made if it is missing. */
    public void writeArchive(Volume volume, VolumePath path, InputStream archive, OwnerAndMode owner) {
        var _ = change(volume, path, "unpack into", top -> {
            new VolumeTarUnpacker(new VolumeEditor(volume, space, top, false), top, path, owner).unpack(archive);
            top.syncFilesystem();
            return true;
        });
    }

    /**
     * Writes a file, which appears whole or not at all.
     *
     * @param attributes those that it lacks are the old file's, or else the defaults
     * @param forParents if not null, a file of that name is replaced, and missing folders are made with these
     */
    public VolumeEntry write(
            Volume volume,
            VolumePath path,
            InputStream content,
            OwnerAndMode attributes,
            @Nullable OwnerAndMode forParents) {
        return change(volume, path, "write", top -> {
            if (path.isTop()) {
                throw new ErrnoException(ErrnoException.EISDIR);
            }
            var editor = new VolumeEditor(volume, space, top, true);
            try (var folder = forParents == null
                    ? VolumeEditor.openFolder(top, path.parent().names())
                    : editor.ensureFolder(path.parent(), forParents)) {
                FileStatus old = TreeWalker.unlessMissing(() -> folder.statusOf(path.last()));
                if (old != null && (old.isFolder() || forParents == null)) {
                    throw new ErrnoException(old.isFolder() ? ErrnoException.EISDIR : ErrnoException.EEXIST);
                }
                OwnerAndMode all = attributes.orElse(
                        old != null && old.isRegular() ? OwnerAndMode.inheritedFrom(old) : OwnerAndMode.NEW_FILE);
                editor.putFile(folder, path.last(), content, forParents != null, all::applyTo);
            }
            return entry(top, path);
        });
    }

    /** Makes a folder. With {@code withParents}, missing ones above it are made too, and one that exists is no error. */
    public VolumeEntry makeFolder(Volume volume, VolumePath path, OwnerAndMode attributes, boolean withParents) {
        return change(volume, path, "make", top -> {
            var editor = new VolumeEditor(volume, space, top, true);
            if (withParents) {
                editor.ensureFolder(path, attributes).close();
            } else if (path.isTop()) {
                throw new ErrnoException(ErrnoException.EEXIST);
            } else {
                try (var parent = VolumeEditor.openFolder(top, path.parent().names())) {
                    editor.makeFolder(parent, path.last(), attributes);
                }
            }
            return entry(top, path);
        });
    }

    public VolumeEntry setAttributes(Volume volume, VolumePath path, OwnerAndMode attributes) {
        return change(volume, path, "change", top -> {
            try (var file = top.lookUp(path.names())) {
                attributes.applyTo(file);
                VolumeEntry changed = VolumeEntry.of(path, file);
                if (changed.status().isRegular() || changed.status().isFolder()) {
                    try (var open = file.open(false)) {
                        open.sync();
                    }
                } else {
                    top.syncFilesystem();
                }
                return changed;
            }
        });
    }

    public void remove(Volume volume, VolumePath path, boolean recursive) {
        if (path.isTop()) {
            throw FirepitException.invalid("path", "is the volume's top folder; remove what is in it, or the volume");
        }
        var _ = change(volume, path, "remove", top -> {
            FileName name = path.last();
            try (var folder = VolumeEditor.openFolder(top, path.parent().names())) {
                if (recursive || !folder.statusOf(name).isFolder()) {
                    TreeRemover.remove(folder, name, gone -> space.releaseName(volume, gone));
                } else {
                    folder.removeEmptyFolder(name);
                    space.release(volume, VolumeSpace.NAME_BYTES);
                }
                folder.sync();
                return true;
            }
        });
    }

    private <T> T change(Volume volume, VolumePath path, String verb, Call<T> call) {
        return call(volume, path, verb, top -> {
            VolumeSpace.requireWritable(volume);
            return call.on(top);
        });
    }

    private <T> T call(Volume volume, VolumePath path, String verb, Call<T> call) {
        try {
            return PlatformThread.call(() -> {
                try (var top = folders.open(volume)) {
                    return call.on(top);
                }
            });
        } catch (IOException e) {
            throw VolumeErrors.at(path, verb, e);
        }
    }
}
