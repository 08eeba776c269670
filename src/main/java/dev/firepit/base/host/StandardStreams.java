package dev.firepit.base.host;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/**
 * This process's standard streams, unbuffered. Unlike the JDK's, they wait on a non-blocking descriptor, and tell a
 * reader that left from a full disk. A call that waits holds its platform thread.
 */
public final class StandardStreams {
    private static final int EPIPE = 32;

    /** Thrown on a broken pipe: nobody reads the stream any more, as after {@code | head -1}. */
    public static final class BrokenPipeException extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    private StandardStreams() {}

    /** False after {@code <&-}. Ask before opening any file or socket, which would take the free number. */
    public static boolean isInputOpen() {
        var input = Path.of("/proc/self/fd/0");
        // On the JVM, a closed standard input is replaced by the JVM's own modules file, which is the first to stay
        // open.
        var jvmClasses = Path.of(System.getProperty("java.home", "/"), "lib/modules");
        try {
            return Files.exists(input) && !(Files.isRegularFile(jvmClasses) && Files.isSameFile(input, jvmClasses));
        } catch (IOException e) {
            return false;
        }
    }

    /** Whether the input is open and a pipe, a socket or a file, rather than a terminal or another device. */
    public static boolean isInputRedirected() {
        NativeLibrary.load();
        return isPipeOrFile(0) && isInputOpen();
    }

    public static InputStream input() {
        NativeLibrary.load();
        return new Input();
    }

    public static OutputStream output() {
        NativeLibrary.load();
        return new Output(1, "standard output");
    }

    public static OutputStream error() {
        NativeLibrary.load();
        return new Output(2, "standard error");
    }

    private static native boolean isPipeOrFile(int fd);

    private static native boolean isReadable(int fd);

    private static native int readSome(int fd, byte[] into, int offset, int length);

    private static native int writeSome(int fd, byte[] from, int offset, int length);

    private static final class Input extends InputStream {
        @Override
        public int read() throws IOException {
            var one = new byte[1];
            return read(one) < 0 ? -1 : one[0] & 0xff;
        }

        /** Waits for the first bytes, then takes only what is already there. */
        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            Objects.checkFromIndexSize(offset, length, into.length);
            int total = 0;
            while (total < length && (total == 0 || isReadable(0))) {
                int count = Syscalls.check(readSome(0, into, offset + total, length - total), "standard input");
                if (count == 0) {
                    return total == 0 ? -1 : total;
                }
                total += count;
                // A terminal reports Ctrl-D only once, so reading on could swallow it.
                if (!isPipeOrFile(0)) {
                    break;
                }
            }
            return total;
        }
    }

    private static final class Output extends OutputStream {
        private final int fd;
        private final String name;

        Output(int fd, String name) {
            this.fd = fd;
            this.name = name;
        }

        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value});
        }

        @Override
        public void write(byte[] from, int offset, int length) throws IOException {
            Objects.checkFromIndexSize(offset, length, from.length);
            int done = 0;
            while (done < length) {
                int count = writeSome(fd, from, offset + done, length - done);
                if (count == -EPIPE) {
                    throw new BrokenPipeException();
                }
                done += Syscalls.check(count, name);
            }
        }
    }
}
