package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;

import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.store.Store;
import dev.firepit.egress.secret.Vault;
import dev.firepit.vm.chunk.CorruptDataException;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Downloads snapshots, and the artifacts that they need, from the bucket to this host. */
@Singleton
final class SnapshotFetcher implements SnapshotStore.Source {
    private final SnapshotStore snapshots;
    private final ArtifactStore artifacts;
    private final Store store;
    private final StoredSnapshotTable table;
    private final ChunkObjects objects;
    private final BucketMarker marker;
    private final UploadWaiter uploadWaiter;
    private final BaseSnapshotSelector bases;
    private final LocalSnapshotCache cache;
    private final Vault vault;
    private final KeyedLocks<String> locks =
            new KeyedLocks<>(WaitLimit.TRANSFER, id -> "another download of %s from the bucket".formatted(id));

    SnapshotFetcher(
            SnapshotStore snapshots,
            ArtifactStore artifacts,
            Store store,
            StoredSnapshotTable table,
            ChunkObjects objects,
            BucketMarker marker,
            UploadWaiter uploadWaiter,
            BaseSnapshotSelector bases,
            LocalSnapshotCache cache,
            Vault vault) {
        this.snapshots = snapshots;
        this.artifacts = artifacts;
        this.store = store;
        this.table = table;
        this.objects = objects;
        this.marker = marker;
        this.uploadWaiter = uploadWaiter;
        this.bases = bases;
        this.cache = cache;
        this.vault = vault;
    }

    @Override
    public void fetch(String id) {
        cache.noteUse(id);
        if (snapshots.has(id)) {
            return;
        }
        StoredSnapshotTable.Row row = uploadWaiter.await(id);
        try (var _ = locks.lock(id)) {
            if (!snapshots.has(id)) {
                fetch(row);
            }
        } catch (IOException e) {
            throw failure(id, e);
        }
    }

    private void fetch(StoredSnapshotTable.Row row) throws IOException {
        marker.require();
        var contents = StoredManifest.of(row, vault);
        var downloader = new ChunkDownloader(row.tenant(), objects, store);
        try (var pins = new Undo()) {
            Optional<BaseSnapshot> base = bases.forDownload(row, contents.ancestors(), pins);
            snapshots.receive(row.id(), folder -> {
                for (var file : contents.files().entrySet()) {
                    downloader.download(
                            file.getValue(),
                            folder.resolve(file.getKey()),
                            base.flatMap(old ->
                                    old.image(file.getKey(), file.getValue().chunkBytes())));
                }
                cache.noteUse(row.id());
            });
        }
    }

    @Override
    public void fetchArtifacts(Snapshot snapshot) {
        for (String digest : snapshot.artifacts()) {
            if (!Files.exists(artifacts.path(digest))) {
                // If the bucket lacks the artifact too, the restore reports it.
                table.find(snapshot.id())
                        .filter(row -> row.contents() != null)
                        .ifPresent(row -> fetchArtifact(row, digest));
            }
        }
    }

    private void fetchArtifact(StoredSnapshotTable.Row row, String digest) {
        StoredFile stored = StoredManifest.of(row, vault).artifacts().get(digest);
        Path draft = store.folder(SnapshotStore.DRAFTS).resolve(Ids.next());
        try (var _ = locks.lock(digest)) {
            if (stored != null && !Files.exists(artifacts.path(digest))) {
                marker.require();
                new ChunkDownloader(row.tenant(), objects, store).download(stored, draft, Optional.empty());
                artifacts.put(draft, digest);
            }
        } catch (IOException e) {
            throw failure(row.id(), e);
        } finally {
            HostFiles.deleteEntry(draft);
        }
    }

    private FirepitException failure(String id, IOException cause) {
        if (!(cause instanceof CorruptDataException)) {
            return FirepitException.couldNot("fetch snapshot " + id, cause);
        }
        if (table.find(id).isEmpty()) {
            return UploadWaiter.deleted(id);
        }
        return new FirepitException(
                SNAPSHOT_DAMAGED,
                "snapshot %s is damaged: its chunk %s; a host that has a copy will send it again, so try again shortly, or use another"
                        .formatted(id, cause.getMessage()),
                cause);
    }
}
