package dev.firepit.backup;

import dev.firepit.backup.chunk.ChunkedFile;
import dev.firepit.backup.chunk.Unpacker;
import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.chunk.CorruptDataException;
import dev.firepit.volume.TreeBuilder;
import dev.firepit.volume.TreeCopier;
import dev.firepit.volume.VolumeFolders;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Rebuilds volumes from the items of a backup, which come one volume after another. */
final class VolumeRestorer implements Closeable {
    private static final String DRAFT_SUFFIX = ".restoring";

    /** What an entry takes in the store, besides its content. */
    private static final long ENTRY_BYTES = 8 << 10;

    private final VolumeFolders folders;
    private final Path scratch;
    private final Unpacker unpacker;
    private final LongConsumer beforeWriting;
    private final Consumer<String> notes;
    private String id = "";
    private @Nullable TreeBuilder builder;

    /** How many folders deep the items are inside one that is passed over. */
    private int skipping;

    /** @param beforeWriting receives the most bytes that are about to be written to the store */
    VolumeRestorer(Settings settings, Unpacker unpacker, LongConsumer beforeWriting, Consumer<String> notes) {
        var data = DataFolder.of(settings);
        this.folders = new VolumeFolders(settings, data.volumes(), Catalog.SINGLE_HOST_ID);
        this.scratch = data.store().resolve("restore");
        this.unpacker = unpacker;
        this.beforeWriting = beforeWriting;
        this.notes = notes;
    }

    void restore(BackupManifest.Entry entry, VolumeItem item) throws IOException {
        if (!entry.path().equals(VolumeBackup.PATH_PREFIX + id)) {
            begin(entry.path(), item.shared());
        }
        TreeBuilder tree = builder;
        FileStatus status = item.status(entry.content().length());
        if (tree == null) {
            return;
        }
        if (skipping > 0) {
            skipping += item.name().isEmpty() ? -1 : Boolean.compare(status.isFolder(), false);
        } else if (!item.name().isEmpty()) {
            add(tree, item, status, entry.content());
        } else if (!tree.leave(status)) {
            finish(tree, item.shared());
        }
    }

    private void begin(String path, boolean shared) throws IOException {
        id = path.substring(path.lastIndexOf('/') + 1);
        if (builder != null || !path.equals(VolumeBackup.PATH_PREFIX + id) || !Ids.isWellFormed(id)) {
            throw new CorruptDataException("its list of a volume's files is out of order");
        }
        Path folder = folders.folder(id, shared);
        if (Files.exists(folder)) {
            // The shared filesystem has outlived the host, and its files are newer than the backup's.
            notes.accept("%s exists already, so that volume keeps the files that it has there".formatted(folder));
            return;
        }
        HostFiles.deleteWithSubvolumes(folders.folder(id + DRAFT_SUFFIX, shared));
        try (var draft = folders.begin(id + DRAFT_SUFFIX, shared)) {
            builder = new TreeBuilder(draft);
        }
    }

    private void add(TreeBuilder tree, VolumeItem item, FileStatus status, ChunkedFile content) throws IOException {
        FileName name = FileName.of(item.nameBytes());
        LongConsumer reserve = item.shared() ? _ -> {} : beforeWriting;
        reserve.accept(ENTRY_BYTES);
        if (status.isFolder()) {
            skipping = tree.enter(name) ? 0 : 1;
        } else if (!tree.addLink(name, status)) {
            addNew(tree, name, item, content, reserve);
        }
    }

    private void addNew(TreeBuilder tree, FileName name, VolumeItem item, ChunkedFile content, LongConsumer reserve)
            throws IOException {
        FileStatus status = item.status(content.length());
        if (!status.isRegular()) {
            tree.addOther(name, status, item.targetBytes());
        } else if (item.shared() || status.size() < VolumeBackup.MIN_SHARED_BYTES) {
            tree.addFile(name, status, file -> unpacker.writeInto(content, file, reserve));
        } else {
            tree.addFile(name, status, file -> reflinkFromScratch(content, file));
        }
    }

    /** The unpacker makes files share their equal chunks, for which each needs a path until the restore ends. */
    private void reflinkFromScratch(ChunkedFile content, ConfinedFile file) throws IOException {
        String name = Ids.ofRequest();
        unpacker.unpack(content, HostFiles.makePrivateFolder(scratch).resolve(name));
        try (var folder = ConfinedFile.openRoot(scratch);
                var pinned = folder.lookUp(FileName.of(name));
                var source = pinned.open(false)) {
            TreeCopier.copyData(source, file, content.length(), () -> {});
        }
    }

    private void finish(TreeBuilder tree, boolean shared) throws IOException {
        tree.close();
        builder = null;
        Path draft = folders.folder(id + DRAFT_SUFFIX, shared);
        if (shared) {
            HostFiles.syncFilesystem(draft);
        }
        Files.move(draft, folders.folder(id, shared), StandardCopyOption.ATOMIC_MOVE);
        if (shared) {
            HostFiles.sync(draft.resolveSibling("."));
        }
    }

    @Override
    public void close() {
        if (builder != null) {
            builder.close();
        }
        HostFiles.deleteTree(scratch);
    }
}
