package dev.firepit.base.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.nio.file.Path;

/**
 * The JNI calls in {@code src/main/c/host}. Each returns {@code -errno} on failure, which {@link #check} turns into an
 * exception. Call {@link NativeLibrary#load} first, unless you hold a {@link FileHandle}, which proves that the library
 * is loaded.
 */
final class Syscalls {
    private Syscalls() {}

    static native int open(byte[] path, int flags, int mode);

    static native int makeLink(byte[] target, byte[] path);

    static native int makeFifo(byte[] path);

    static native int close(int fd);

    static native int read(int fd, byte[] into);

    static native int write(int fd, byte[] from);

    /** Returns 1 if a pressure or events file has a notification within the time, and otherwise 0. */
    static native int awaitChange(int fd, int timeoutMillis);

    static native int reflink(int from, long start, long length, int to, long offset);

    static native int commitTransaction(int fd);

    static native int allocate(int fd, long length);

    static native int punchHole(int fd, long offset, long length);

    static native long seek(int fd, long from, boolean data);

    static native int readAhead(int fd, long offset, long length);

    static native long timeStampCounter();

    static native long cpuNanos(int pid);

    static native int epollCreate();

    static native int epollArm(int epoll, int fd, long token);

    static native int epollWait(int epoll, long[] tokens);

    static native int newNamespace();

    static native int openTap(int namespace, String name);

    static native int makeTap(int namespace, String name, int index);

    static native int netlink(int namespace, int protocol, byte[] requests, byte[] replies);

    static native int setTapOwner(int tap, int uid);

    static native int moveSocket(int namespace, SelectableChannel channel, int type);

    static native int makeTransparent(SelectableChannel channel);

    static native long peekDestination(SelectableChannel channel);

    static native long spawn(byte[] words, int count, int folder, int namespace, int cgroup, int uid, int[] passed);

    static native int sendDatagram(byte[] path, byte[] message);

    static native int openProcess(int pid);

    static native int kill(int pidfd);

    /** -1 while it runs, and -2 if its status is lost; else its exit code, or 256 plus the signal that ended it. */
    static native int exitStatus(int pidfd);

    static native String describe(int errno);

    static int check(int result, Object subject) throws IOException {
        if (result < 0) {
            throw new IOException(subject + ": " + describe(-result));
        }
        return result;
    }

    static long check(long result, Object subject) throws IOException {
        check((int) Math.min(result, 0), subject);
        return result;
    }

    static byte[] nulTerminated(Path path) {
        return (path + "\0").getBytes(UTF_8);
    }
}
