package dev.firepit.volume.nfs;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.ServedFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A file of the server's own, which is made and opened when it is first needed. */
final class StateFile implements AutoCloseable {
    private final Path path;
    private @Nullable ConfinedFile opened;
    private boolean closed;

    StateFile(Path path) {
        this.path = path;
    }

    boolean exists() {
        return Files.exists(path);
    }

    synchronized ConfinedFile open() throws ErrnoException {
        if (closed) {
            throw new ErrnoException(ErrnoException.EBADF);
        }
        if (opened == null) {
            opened = ServedFiles.openOrCreate(path);
        }
        return opened;
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (opened != null) {
            opened.close();
        }
    }
}
