package dev.firepit.volume.nfs;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.ServedFiles;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/** Starts the file server of each VM that has a volume, and holds what they share. It has no thread of its own. */
@Singleton
public final class NfsService {
    private final NameCache names = new NameCache();
    private final Map<String, SharedVolume> volumes = new HashMap<>();
    private final DescriptorBudget descriptors = new DescriptorBudget(ServedFiles.descriptorLimit() / 2);

    /** When this changes, a guest writes again whatever it hadn't seen reach the disk. */
    private final long writeVerifier = UUID.randomUUID().getLeastSignificantBits();

    private volatile boolean adopting;

    /**
     * Serves one VM until the result is closed.
     *
     * @param sameGuest whether the guest carries on where it stopped, and so may ask for its locks back
     */
    public NfsServer serve(ServerSocketChannel listener, String sandbox, boolean sameGuest) {
        try {
            return new NfsServer(listener, new NfsClient(this, sandbox, sameGuest));
        } catch (IOException e) {
            throw FirepitException.couldNot("serve volumes to a VM", e);
        }
    }

    /** Grants no new lock while the VMs of an earlier server are being taken over, since those may have held it. */
    public void whileAdopting(Runnable adoption) {
        adopting = true;
        try {
            adoption.run();
        } finally {
            adopting = false;
        }
    }

    /** Deletes what was kept in a volume's folder for a sandbox that no longer mounts it. */
    public static void deleteState(String sandbox, ExportSource source) {
        HostFiles.deleteTree(journalOf(sandbox, source));
    }

    private static Path journalOf(String sandbox, ExportSource source) {
        return source.stateFolder().resolve("replies-" + sandbox);
    }

    boolean isAdopting() {
        return adopting;
    }

    DescriptorBudget descriptors() {
        return descriptors;
    }

    long writeVerifier() {
        return writeVerifier;
    }

    NfsExport open(ExportSource source, String sandbox) throws IOException {
        SharedVolume volume = retain(source);
        try (var undo = new Undo()) {
            undo.add(volume, this::release);
            var export = new NfsExport(source, volume, new ReplyJournal(journalOf(sandbox, source)));
            volume.exports().add(export);
            undo.dismiss();
            return export;
        }
    }

    void close(NfsExport export) {
        export.volume().exports().remove(export);
        export.close();
        release(export.volume());
    }

    private synchronized SharedVolume retain(ExportSource source) {
        SharedVolume volume = volumes.computeIfAbsent(
                source.volumeId(),
                id -> new SharedVolume(
                        id, names, new LockHistory(source.stateFolder().resolve("locks"))));
        volume.users++;
        return volume;
    }

    private void release(SharedVolume volume) {
        synchronized (this) {
            if (--volume.users > 0) {
                return;
            }
            volumes.remove(volume.id());
        }
        volume.lockHistory().close();
    }
}
