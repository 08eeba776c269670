package dev.firepit.backup;

import dev.firepit.backup.chunk.ChunkedFile;
import dev.firepit.backup.chunk.Packer;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.TreeWalker;
import dev.firepit.volume.TreeCopier;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Adds one volume's files to a backup. */
final class VolumeBackup {
    static final String PATH_PREFIX = "store/volumes/";

    /** A shorter file is simply read, and written, once for each volume that has it. */
    static final long MIN_SHARED_BYTES = 1 << 20;

    private static final ChunkedFile NO_CONTENT = new ChunkedFile(0, List.of());
    private static final byte[] NONE = {};

    private final String id;
    private final boolean shared;
    private final Packer packer;
    private final @Nullable Path reflinks;
    private final BackupManifest.Writer manifest;
    private final Consumer<String> notes;
    private final Map<FileStatus, ChunkedFile> linked = new HashMap<>();
    private boolean skipped;

    /**
     * @param reflinks if not null, a folder beside the volume's snapshot. Large files are reflinked into it, where the
     *     packer can find their extents by a path that no guest has chosen, and so reads only once what clones share.
     */
    VolumeBackup(
            String id,
            boolean shared,
            Packer packer,
            @Nullable Path reflinks,
            BackupManifest.Writer manifest,
            Consumer<String> notes) {
        this.id = id;
        this.shared = shared;
        this.packer = packer;
        this.reflinks = reflinks;
        this.manifest = manifest;
        this.notes = notes;
    }

    void add(Path files) throws IOException {
        try (var top = ConfinedFile.openRoot(files)) {
            TreeWalker.walk(top, visitor(top.status()));
        } catch (IOException e) {
            throw new IOException("%s, while copying the volume %s".formatted(e.getMessage(), id), e);
        }
        if (skipped) {
            notes.accept("the volume %s has folders that are nested more than %d deep, and the backup lacks their files"
                    .formatted(id, TreeWalker.MAX_DEPTH));
        }
    }

    private TreeWalker.Visitor visitor(FileStatus folder) {
        return new TreeWalker.Visitor() {
            @Override
            public TreeWalker.@Nullable Visitor visit(FileName name, ConfinedFile file, FileStatus status)
                    throws IOException {
                ChunkedFile content = status.isRegular() ? pack(file, status) : NO_CONTENT;
                byte[] target = status.isSymlink() ? TreeWalker.unlessMissing(file::readSymlink) : NONE;
                if (content != null && target != null) {
                    record(name.bytes(), target, status, content);
                }
                return status.isFolder() ? visitor(status) : null;
            }

            @Override
            public void finish() throws IOException {
                record(NONE, NONE, folder, NO_CONTENT);
            }

            @Override
            public void skip() {
                skipped = true;
            }
        };
    }

    private void record(byte[] name, byte[] target, FileStatus status, ChunkedFile content) throws IOException {
        manifest.add(
                new BackupManifest.Entry(PATH_PREFIX + id, 0, content, VolumeItem.of(shared, name, target, status)));
    }

    /** Returns null if another host has deleted the file meanwhile. */
    private @Nullable ChunkedFile pack(ConfinedFile pinned, FileStatus status) throws IOException {
        if (linked.containsKey(status)) {
            return linked.get(status);
        }
        try (var file = TreeWalker.unlessMissing(() -> pinned.open(false))) {
            if (file == null) {
                return null;
            }
            boolean large = status.size() >= MIN_SHARED_BYTES;
            ChunkedFile content = status.allocatedBytes() >= MIN_SHARED_BYTES && reflinks != null
                    ? packer.packShared(reflink(file, status.size(), reflinks))
                    : packer.packChanging(file, status.size());
            if (large && status.links() > 1) {
                linked.put(status, content);
            }
            return content;
        }
    }

    private static Path reflink(ConfinedFile file, long length, Path folder) throws IOException {
        String name = Ids.ofRequest();
        try (var parent = ConfinedFile.openRoot(HostFiles.makePrivateFolder(folder));
                var copy = parent.create(FileName.of(name))) {
            TreeCopier.copyData(file, copy, length, () -> {});
            copy.setLength(length);
        }
        return folder.resolve(name);
    }
}
