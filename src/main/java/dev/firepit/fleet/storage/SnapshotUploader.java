package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.ChunkTable;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.HostFiles;
import dev.firepit.egress.secret.Vault;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.Predicate;

/** Uploads a local snapshot to the bucket, and publishes it in the catalog once it is complete. */
@Singleton
final class SnapshotUploader {
    private final SnapshotStore snapshots;
    private final SnapshotPins snapshotPins;
    private final ArtifactStore artifacts;
    private final StoredSnapshotTable table;
    private final ChunkTable chunks;
    private final ChunkObjects objects;
    private final BucketMarker marker;
    private final BaseSnapshotSelector bases;
    private final Vault vault;
    private final Lease lease;
    private final KeyedLocks<String> locks =
            new KeyedLocks<>(WaitLimit.TRANSFER, id -> "another upload of snapshot " + id);

    SnapshotUploader(
            SnapshotStore snapshots,
            SnapshotPins snapshotPins,
            ArtifactStore artifacts,
            StoredSnapshotTable table,
            ChunkTable chunks,
            ChunkObjects objects,
            BucketMarker marker,
            BaseSnapshotSelector bases,
            Vault vault,
            Lease lease) {
        this.snapshots = snapshots;
        this.snapshotPins = snapshotPins;
        this.artifacts = artifacts;
        this.table = table;
        this.chunks = chunks;
        this.objects = objects;
        this.marker = marker;
        this.bases = bases;
        this.vault = vault;
        this.lease = lease;
    }

    /** Records that this host is going to upload the snapshot, so that other hosts wait for it. */
    void announce(Snapshot snapshot, TenantId tenant) {
        table.announce(snapshot.id(), tenant, snapshot.compatibility(), snapshot.cpuFeatures());
    }

    /**
     * Uploads the snapshot. Returns false if it isn't on this host, or is no longer wanted.
     *
     * @param wanted is called with the snapshot's id before each batch
     */
    boolean upload(String id, TenantId tenant, Predicate<String> wanted) {
        try (var _ = snapshotPins.pin(id)) {
            if (!snapshots.has(id)) {
                return false;
            }
            uploadAncestors(snapshots.openLocal(id));
            return uploadOne(id, tenant, wanted);
        }
    }

    /**
     * Uploads the ancestors first, so that one can be the base. Otherwise the whole snapshot would be read, and the
     * data that came from a built-in template would be stored again as the tenant's own.
     */
    private void uploadAncestors(Snapshot snapshot) {
        List<String> local =
                snapshot.manifest().ancestors().stream().filter(snapshots::has).toList();
        for (var ancestor : table.referencedAmong(local)) {
            if (ancestor.needsUpload()) {
                try (var _ = snapshotPins.pin(ancestor.id())) {
                    var _ = uploadOne(ancestor.id(), ancestor.tenant(), this::isReferenced);
                } catch (FirepitException e) {
                    if (e.code() != SNAPSHOT_DAMAGED && e.code() != HOST_FAULT) {
                        throw e;
                    }
                }
            }
        }
    }

    boolean isReferenced(String id) {
        return !table.referencedAmong(List.of(id)).isEmpty();
    }

    private boolean uploadOne(String id, TenantId tenant, Predicate<String> wanted) {
        try (var _ = locks.lock(id);
                var pins = new Undo()) {
            if (!table.storedAmong(List.of(id)).isEmpty()) {
                return true;
            }
            lease.require();
            Snapshot snapshot = snapshots.openLocal(id);
            announce(snapshot, tenant);
            marker.require();
            // Use the tenant that the snapshot was first announced for, because readers look for its chunks there.
            TenantId scope = table.find(id).map(StoredSnapshotTable.Row::tenant).orElse(tenant);
            var uploader = new ChunkUploader(id, scope, chunks, objects, () -> {
                lease.require();
                if (!wanted.test(id)) {
                    throw new CancellationException();
                }
            });
            table.publish(
                    id,
                    uploadFiles(snapshot, uploader, bases.forUpload(snapshot, scope, pins))
                            .seal(vault, id));
            return true;
        } catch (CancellationException e) {
            return false;
        } catch (IOException e) {
            throw FirepitException.couldNot("read snapshot %s for the bucket".formatted(id), e);
        }
    }

    private StoredManifest uploadFiles(Snapshot snapshot, ChunkUploader uploader, Optional<BaseSnapshot> base)
            throws IOException {
        var files = new HashMap<String, StoredFile>();
        for (Path file : HostFiles.list(snapshot.folder())) {
            files.put(String.valueOf(file.getFileName()), uploader.uploadFile(file, base));
        }
        var needed = new HashMap<String, StoredFile>();
        for (String digest : snapshot.artifacts()) {
            needed.put(digest, uploader.uploadArtifact(artifacts.path(digest), base));
        }
        return new StoredManifest(StoredManifest.FORMAT, snapshot.manifest().ancestors(), files, needed);
    }
}
