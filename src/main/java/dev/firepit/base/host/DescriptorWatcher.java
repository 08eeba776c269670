package dev.firepit.base.host;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Reports when descriptors that the JDK can't select on become readable, such as a pipe or a pidfd. One thread waits in
 * epoll for all of them, for as long as the process lives.
 */
public final class DescriptorWatcher {
    private static final int MAX_EVENTS = 256;

    /** One listener, for any number of descriptors. */
    public final class Watch implements AutoCloseable {
        private final long token = tokens.incrementAndGet();

        private Watch() {}

        /** Has the listener called once, when the descriptor is readable. It may be so already. */
        public void arm(FileHandle descriptor) throws IOException {
            descriptor.use(fd -> Syscalls.check(Syscalls.epollArm(epoll, fd, token), "epoll"));
        }

        /** The kernel forgets a descriptor by itself, once every process has closed it. */
        @Override
        public void close() {
            listeners.remove(token);
        }
    }

    private final int epoll;
    private final AtomicLong tokens = new AtomicLong();
    private final Map<Long, Runnable> listeners = new ConcurrentHashMap<>();

    public DescriptorWatcher() {
        NativeLibrary.load();
        try {
            epoll = Syscalls.check(Syscalls.epollCreate(), "epoll");
        } catch (IOException e) {
            throw FirepitException.couldNot("watch file descriptors", e);
        }
        Thread.ofPlatform().daemon().name("descriptor watcher").start(this::dispatch);
    }

    /** The listener runs on the watcher's one thread, so it must not block. */
    public Watch watch(Runnable listener) {
        var watch = new Watch();
        listeners.put(watch.token, listener);
        return watch;
    }

    private void dispatch() {
        var ready = new long[MAX_EVENTS];
        while (true) {
            // Only a signal can make this fail, and the count is then negative.
            int count = Syscalls.epollWait(epoll, ready);
            for (int i = 0; i < count; i++) {
                Runnable listener = listeners.get(ready[i]);
                if (listener != null) {
                    PeriodicJob.runAndLogFailure("reporting a readable descriptor", listener);
                }
            }
        }
    }
}
