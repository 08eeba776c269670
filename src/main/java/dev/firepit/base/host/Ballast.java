package dev.firepit.base.host;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;

/** A file that holds room on the catalog's disk, to be given up when something else has filled that. */
public final class Ballast {
    private static final long BYTES = 16 << 20;

    /** With less free, new work is refused, so what the ballast gives up is left for deleting. */
    static final long LEAST_FREE = 4 * BYTES;

    private final DataFolder data;

    public Ballast(DataFolder data) {
        this.data = data;
    }

    /** Makes it if it is missing and there is room. */
    public synchronized void restore() {
        if (data.ballast().toFile().length() < BYTES && data.root().toFile().getUsableSpace() > LEAST_FREE + BYTES) {
            try {
                HostFiles.preallocate(data.ballast(), BYTES);
            } catch (IOException e) {
                throw FirepitException.couldNot("keep room for the catalog in " + data.ballast(), e);
            }
        }
    }

    /** Returns whether there was any to give up. */
    public synchronized boolean drop() {
        return data.ballast().toFile().delete();
    }

    /** For the few files that a start must write. */
    public void dropIfFull() {
        if (data.root().toFile().getUsableSpace() < BYTES) {
            drop();
        }
    }
}
