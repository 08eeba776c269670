package dev.firepit.volume;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.volume.Volume;
import java.util.HashMap;
import java.util.Map;

/**
 * Counts the files that are deleted but that a guest of this host still has open. No walk finds them, and they end with
 * the server, so they aren't in the catalog's count.
 */
public final class DeletedOpenFiles {
    private record FileId(String volume, long inode) {}

    private static final class OpenFile {
        int descriptors;
        long deletedBytes;
    }

    private final Map<FileId, OpenFile> open = new HashMap<>();
    private final Map<String, Long> byVolume = new HashMap<>();
    private final Map<TenantId, Long> byTenant = new HashMap<>();

    public synchronized void noteOpen(Volume volume, long inode) {
        open.computeIfAbsent(new FileId(volume.id(), inode), _ -> new OpenFile()).descriptors++;
    }

    public synchronized void noteClosed(Volume volume, long inode) {
        var id = new FileId(volume.id(), inode);
        OpenFile file = open.get(id);
        if (file != null && --file.descriptors == 0) {
            noteDeleted(volume, inode, 0);
            open.remove(id);
        }
    }

    /** Sets what a file with no name uses, if it is open. */
    public synchronized void noteDeleted(Volume volume, long inode, long bytes) {
        OpenFile file = open.get(new FileId(volume.id(), inode));
        if (file != null) {
            add(byVolume, volume.id(), bytes - file.deletedBytes);
            add(byTenant, volume.tenant(), bytes - file.deletedBytes);
            file.deletedBytes = bytes;
        }
    }

    private static <K> void add(Map<K, Long> totals, K key, long growth) {
        totals.merge(key, growth, Long::sum);
        totals.remove(key, 0L);
    }

    synchronized long bytesOf(Volume volume) {
        return byVolume.getOrDefault(volume.id(), 0L);
    }

    synchronized long bytesOf(TenantId tenant) {
        return byTenant.getOrDefault(tenant, 0L);
    }
}
