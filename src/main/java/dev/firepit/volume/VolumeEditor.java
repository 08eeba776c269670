package dev.firepit.volume;

import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.TreeWalker;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;

/** The steps that add to a volume's files for one request, each of which is charged to the volume. */
final class VolumeEditor {
    private static final String DRAFT_PREFIX = ".firepit-upload-";

    interface Step {
        void run() throws IOException;
    }

    /** Makes an entry of the given name, or finishes one that is open. */
    interface Action<T> {
        void on(T subject) throws IOException;
    }

    private final Volume volume;
    private final VolumeSpace space;
    private final ConfinedFile top;
    private final boolean syncsEachStep;
    private final byte[] buffer = new byte[128 << 10];

    /** @param syncsEachStep false if the caller syncs the whole filesystem at the end */
    VolumeEditor(Volume volume, VolumeSpace space, ConfinedFile top, boolean syncsEachStep) {
        this.volume = volume;
        this.space = space;
        this.top = top;
        this.syncsEachStep = syncsEachStep;
    }

    /** Opens a folder that must exist. */
    static ConfinedFile openFolder(ConfinedFile from, List<FileName> names) throws ErrnoException {
        try (var found = from.lookUp(names)) {
            FileStatus status = found.status();
            if (!status.isFolder()) {
                throw new ErrnoException(status.isSymlink() ? ErrnoException.ELOOP : ErrnoException.ENOTDIR);
            }
            return found.open(false);
        }
    }

    /** Opens a folder, and first makes it and those above it where they are missing. */
    ConfinedFile ensureFolder(VolumePath path, OwnerAndMode attributes) throws IOException {
        ConfinedFile existing = TreeWalker.unlessMissing(() -> openFolder(top, path.names()));
        if (existing != null) {
            return existing;
        }
        ConfinedFile folder = top.open(false);
        for (FileName name : path.names()) {
            try (var parent = folder) {
                if (TreeWalker.unlessMissing(() -> parent.statusOf(name)) == null) {
                    makeFolderUnlessPresent(parent, name, attributes);
                }
                folder = openFolder(parent, List.of(name));
            }
        }
        return folder;
    }

    private void makeFolderUnlessPresent(ConfinedFile parent, FileName name, OwnerAndMode attributes)
            throws IOException {
        try {
            makeFolder(parent, name, attributes);
        } catch (ErrnoException e) {
            if (e.errno() != ErrnoException.EEXIST) {
                throw e;
            }
        }
    }

    void makeFolder(ConfinedFile parent, FileName name, OwnerAndMode attributes) throws IOException {
        charged(VolumeSpace.NAME_BYTES, () -> parent.makeFolder(name));
        try (var folder = openFolder(parent, List.of(name))) {
            attributes.orElse(OwnerAndMode.NEW_FOLDER).applyTo(folder);
            sync(folder);
        }
        sync(parent);
    }

    /**
     * Writes a file under another name and then gives it this one, so that a reader sees all of it or none.
     *
     * @param finish sets the attributes of the written file
     */
    void putFile(ConfinedFile folder, FileName name, InputStream content, boolean replace, Action<ConfinedFile> finish)
            throws IOException {
        put(folder, name, replace, draft -> {
            try (var file = createCharged(folder, draft)) {
                fill(file, content);
                finish.on(file);
                sync(file);
            }
        });
    }

    private ConfinedFile createCharged(ConfinedFile folder, FileName name) throws IOException {
        space.charge(volume, VolumeSpace.NAME_BYTES);
        try {
            return folder.create(name);
        } catch (ErrnoException e) {
            space.release(volume, VolumeSpace.NAME_BYTES);
            throw e;
        }
    }

    private void fill(ConfinedFile file, InputStream content) throws IOException {
        long length = 0;
        for (int count; (count = content.readNBytes(buffer, 0, buffer.length)) > 0; length += count) {
            long offset = length;
            var bytes = ByteBuffer.wrap(buffer, 0, count);
            charged(
                    VolumeSpace.contentBytes(length + count) - VolumeSpace.contentBytes(length),
                    () -> file.write(bytes, offset));
        }
    }

    void putSymlink(ConfinedFile folder, FileName name, byte[] target, OwnerAndMode owner) throws IOException {
        put(folder, name, true, draft -> {
            charged(
                    VolumeSpace.NAME_BYTES + VolumeSpace.contentBytes(target.length),
                    () -> folder.makeSymlink(draft, target));
            try (var link = folder.lookUp(draft)) {
                owner.orElse(OwnerAndMode.NEW_FILE).applyTo(link);
            }
        });
    }

    void putHardLink(ConfinedFile folder, FileName name, VolumePath target) throws IOException {
        try (var file = top.lookUp(target.names())) {
            if (file.status().isFolder()) {
                throw new ErrnoException(ErrnoException.EISDIR);
            }
            VolumeFolders.requireRoomForLink(file.status());
            put(folder, name, true, draft -> charged(VolumeSpace.NAME_BYTES, () -> file.linkInto(folder, draft)));
        }
    }

    private void put(ConfinedFile folder, FileName name, boolean replace, Action<FileName> makeDraft)
            throws IOException {
        FileName draft = FileName.of(DRAFT_PREFIX + Ids.ofRequest());
        try {
            makeDraft.on(draft);
            if (replace) {
                FileStatus old = TreeWalker.unlessMissing(() -> folder.statusOf(name));
                boolean same =
                        old != null && old.inode() == folder.statusOf(draft).inode();
                // A rename from one name of a file to another does nothing, and the draft is removed below.
                folder.rename(draft, folder, name);
                if (old == null || same) {
                    space.release(volume, 0);
                } else {
                    space.releaseName(volume, old);
                }
            } else {
                try (var file = folder.lookUp(draft)) {
                    file.linkInto(folder, name);
                }
                space.release(volume, -VolumeSpace.NAME_BYTES);
            }
        } finally {
            FileStatus left = TreeWalker.unlessMissing(() -> folder.statusOf(draft));
            if (left != null) {
                folder.unlink(draft);
                space.releaseName(volume, left);
            }
        }
        sync(folder);
    }

    private void charged(long bytes, Step step) throws IOException {
        space.charge(volume, bytes);
        try {
            step.run();
        } catch (IOException e) {
            space.release(volume, bytes);
            throw e;
        }
    }

    private void sync(ConfinedFile file) throws ErrnoException {
        if (syncsEachStep) {
            file.sync();
        }
    }
}
