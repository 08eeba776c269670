package dev.firepit.base.host;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;

/**
 * An open file descriptor. Its number is used under a lock, so that a close can't make a call in progress act on a
 * reused number.
 */
public final class FileHandle implements AutoCloseable {
    static final int READ = 0;
    static final int WRITE = 01;
    static final int READ_WRITE = 02;
    static final int CREATE = 0100;
    static final int EXCLUSIVE = 0200;
    static final int NON_BLOCKING = 04000;
    static final int NO_FOLLOW = 0400000;
    static final int PATH_ONLY = 010000000;

    @FunctionalInterface
    interface Call {
        int with(int fd) throws IOException;
    }

    private int fd;

    FileHandle(int fd) {
        this.fd = fd;
    }

    static FileHandle open(Path path, int flags) throws IOException {
        NativeLibrary.load();
        return new FileHandle(Syscalls.check(Syscalls.open(Syscalls.nulTerminated(path), flags, 0600), path));
    }

    /** Opens whatever is at the path with {@code O_PATH}, without following a link or opening a device. */
    public static FileHandle pin(Path path) throws IOException {
        return open(path, PATH_ONLY | NO_FOLLOW);
    }

    public static FileHandle openForReading(Path path) throws IOException {
        return open(path, READ);
    }

    /** Opens a named pipe, made if missing, so that neither reading nor writing ever blocks or sees its end. */
    public static FileHandle openFifo(Path path) throws IOException {
        NativeLibrary.load();
        Syscalls.makeFifo(Syscalls.nulTerminated(path));
        return open(path, READ_WRITE | NON_BLOCKING | NO_FOLLOW);
    }

    /** A short path to the open file, good for this process and its root children until {@link #close}. */
    public Path path() throws IOException {
        return Path.of("/proc/" + ProcessHandle.current().pid() + "/fd/" + number());
    }

    /** Reads what is waiting, and returns how much that was. */
    public synchronized int readAvailable(byte[] into) {
        return fd < 0 ? 0 : Math.max(0, Syscalls.read(fd, into));
    }

    synchronized int use(Call call) throws IOException {
        return call.with(number());
    }

    /** Returns the raw number, which is safe to use only if no other thread can close the descriptor. */
    synchronized int number() throws IOException {
        if (fd < 0) {
            throw new ClosedChannelException();
        }
        return fd;
    }

    @Override
    public synchronized void close() {
        if (fd >= 0) {
            Syscalls.close(fd);
            fd = -1;
        }
    }
}
