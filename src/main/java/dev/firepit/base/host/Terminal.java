package dev.firepit.base.host;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.util.Optional;

/** The terminal that this process was started from, if there is one. */
public final class Terminal {
    private static final int INPUT = 0;
    private static final int OUTPUT = 1;
    private static final int ERROR = 2;

    public record Size(int cols, int rows) {}

    private Terminal() {}

    public static boolean isInput() {
        NativeLibrary.load();
        return isTerminal(INPUT);
    }

    public static boolean isOutput() {
        NativeLibrary.load();
        return isTerminal(OUTPUT);
    }

    /** Empty if no standard stream is a terminal, or nobody gave the terminal a size. */
    public static Optional<Size> size() {
        NativeLibrary.load();
        for (int fd : new int[] {OUTPUT, INPUT, ERROR}) {
            long packed = size(fd);
            var size = new Size((int) (packed & 0xffff), (int) (packed >> 16));
            if (size.cols() > 0 && size.rows() > 0) {
                return Optional.of(size);
            }
        }
        return Optional.empty();
    }

    /** Passes every key on as typed, Ctrl-C too, until {@link #restore} or the end of the process. */
    public static synchronized void makeRaw() {
        NativeLibrary.load();
        try {
            Syscalls.check(enterRawMode(), "standard input");
        } catch (IOException e) {
            throw FirepitException.couldNot("take over the terminal", e);
        }
    }

    /** Does nothing unless the terminal is raw. */
    public static synchronized void restore() {
        NativeLibrary.load();
        leaveRawMode();
    }

    private static native boolean isTerminal(int fd);

    private static native long size(int fd);

    private static native int enterRawMode();

    private static native void leaveRawMode();
}
