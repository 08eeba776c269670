package dev.firepit.base.store;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import java.io.IOException;

/**
 * A file that reserves space on the catalog's disk. It is deleted when something else fills that disk, so that the
 * catalog can still be written.
 */
public final class ReservedSpaceFile {
    private static final long BYTES = 16 << 20;

    /**
     * New work is refused below this much free space, so the space that the ballast releases is left for recording
     * deletes.
     */
    static final long MIN_FREE_BYTES = 4 * BYTES;

    private final DataFolder data;

    public ReservedSpaceFile(DataFolder data) {
        this.data = data;
    }

    /** Creates the file if it is missing and there is enough free space. */
    public synchronized void restore() {
        if (data.ballast().toFile().length() < BYTES
                && data.root().toFile().getUsableSpace() > MIN_FREE_BYTES + BYTES) {
            try {
                HostFiles.preallocate(data.ballast(), BYTES);
            } catch (IOException e) {
                throw FirepitException.couldNot("keep room for the catalog in " + data.ballast(), e);
            }
        }
    }

    /** Deletes the file, and returns whether it existed. */
    public synchronized boolean drop() {
        return data.ballast().toFile().delete();
    }

    /** Deletes the file if the disk is nearly full, to make space for the few files that start-up must write. */
    public void dropIfFull() {
        if (data.root().toFile().getUsableSpace() < BYTES) {
            drop();
        }
    }
}
