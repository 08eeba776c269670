package dev.firepit.base.host;

import dev.firepit.base.concurrent.PeriodicJob;
import java.util.Comparator;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/**
 * Logs what every thread is doing, virtual ones included. The JDK's own dump calls into HotSpot, which a native image
 * lacks, and its list of virtual threads is internal, so this reads that list through JNI.
 */
public final class ThreadDump {
    private static final Logger LOG = Logger.getLogger(ThreadDump.class);

    private ThreadDump() {}

    /** A signal and a platform thread still work when the HTTP server or the virtual threads' scheduler is stuck. */
    public static void logAtSignal() {
        HostSignal.trap(Set.of(HostSignal.SIGUSR1), _ -> {
            try {
                LOG.info(text());
            } catch (RuntimeException | Error e) {
                PeriodicJob.logFailure("dumping the threads", e);
            }
        });
    }

    private static String text() {
        return Stream.concat(Thread.getAllStackTraces().keySet().stream(), threadsUnder(rootContainer()))
                .distinct()
                .sorted(Comparator.comparingLong(Thread::threadId))
                .map(ThreadDump::describe)
                .collect(Collectors.joining("\n", "thread dump begins\n", "\nthread dump ends"));
    }

    private static Stream<Thread> threadsUnder(Object container) {
        return Stream.concat(threadsOf(container), childrenOf(container).flatMap(ThreadDump::threadsUnder));
    }

    private static String describe(Thread thread) {
        String heading = "#%d \"%s\" %s %s"
                .formatted(
                        thread.threadId(),
                        thread.getName(),
                        thread.isVirtual() ? "virtual" : "platform",
                        thread.getState());
        return Stream.of(thread.getStackTrace())
                .map(frame -> "\n    at " + frame)
                .collect(Collectors.joining("", heading, ""));
    }

    private static native Object rootContainer();

    private static native Stream<Thread> threadsOf(Object container);

    private static native Stream<Object> childrenOf(Object container);
}
