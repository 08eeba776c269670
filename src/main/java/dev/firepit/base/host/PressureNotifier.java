package dev.firepit.base.host;

import static dev.firepit.base.host.FileHandle.READ;
import static dev.firepit.base.host.FileHandle.READ_WRITE;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.file.Path;
import org.jboss.logging.Logger;

/**
 * Passes on the kernel's notifications from a pressure stall (PSI) file or a cgroup's events file, from its own thread.
 */
public final class PressureNotifier implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(PressureNotifier.class);

    /**
     * Tasks were stalled for 100 ms within two seconds, which is the shortest window that the kernel allows without
     * {@code CAP_SYS_RESOURCE}. It overwrites the last byte with a terminator.
     */
    private static final String STALL_TRIGGER = "some 100000 2000000\n";

    /** How long the thread may outlive {@link #close}. */
    private static final int POLL_MILLIS = 10_000;

    private volatile boolean closed;

    private PressureNotifier(Path file, FileHandle handle, Runnable listener) {
        // On a virtual thread, the wait would block one of the few carrier threads.
        Thread.ofPlatform().daemon().name("watching " + file).start(() -> watch(file, handle, listener));
    }

    /** Calls the listener, at most once in two seconds, while tasks are stalled on the resource of a pressure file. */
    public static PressureNotifier ofStalls(Path file, Runnable listener) throws IOException {
        var handle = FileHandle.open(file, READ_WRITE);
        try {
            Syscalls.check(Syscalls.write(handle.number(), STALL_TRIGGER.getBytes(US_ASCII)), file);
        } catch (IOException e) {
            handle.close();
            throw e;
        }
        return new PressureNotifier(file, handle, listener);
    }

    /** Calls the listener whenever one of the counters in a cgroup's events file changes. */
    public static PressureNotifier ofEvents(Path file, Runnable listener) throws IOException {
        var handle = FileHandle.open(file, READ);
        // A file that has never been read counts as changed.
        Syscalls.awaitChange(handle.number(), 0);
        return new PressureNotifier(file, handle, listener);
    }

    private void watch(Path file, FileHandle handle, Runnable listener) {
        try (handle) {
            while (!closed) {
                if (Syscalls.check(Syscalls.awaitChange(handle.number(), POLL_MILLIS), file) > 0 && !closed) {
                    listener.run();
                }
            }
        } catch (IOException e) {
            if (!closed) {
                LOG.warnf("no longer notified of pressure by %s", e.getMessage());
            }
        }
    }

    @Override
    public void close() {
        closed = true;
    }
}
