package dev.firepit.volume.nfs;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The file server of one VM. A guest's requests run one at a time, on a platform thread, because file calls would hold
 * up a virtual thread's carrier. That thread and its buffers exist only while the guest is busy.
 */
public final class NfsServer implements AutoCloseable {
    private static final long IDLE_MILLIS = 1000;
    private static final long RETRY_MILLIS = 20;
    private static final Duration CLOSE_WAIT = Duration.ofSeconds(2);

    private final ServerSocketChannel listener;
    private final NfsClient client;
    private final NfsProtocol protocol;
    private final Selector selector;
    private final SelectionKey accepting;
    private final Thread watcher;
    private @Nullable NfsConnection connection;
    private volatile boolean closed;

    NfsServer(ServerSocketChannel listener, NfsClient client) throws IOException {
        this.listener = listener;
        this.client = client;
        protocol = new NfsProtocol(client);
        selector = Selector.open();
        try {
            accepting = listener.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
        } catch (IOException e) {
            selector.close();
            throw e;
        }
        watcher = Thread.ofVirtual().name("nfs-watcher").unstarted(this::watch);
    }

    /** Starts to answer. Add the mounts that the guest already has first, or it would be told that they are gone. */
    public synchronized void start() {
        if (watcher.getState() == Thread.State.NEW) {
            watcher.start();
        }
    }

    /** Lets the guest mount this folder, unless it already may. After a failure it still may, but gets errors. */
    public void add(ExportSource source) throws IOException {
        client.add(source);
    }

    /** Cuts the guest off from every mount but those with these names. */
    public void retain(Set<String> exportNames) {
        client.retain(exportNames);
    }

    /** Call this before {@link #expectReclaims} for a guest that has been running since it lost its last server. */
    public void trustReclaims(Duration time) {
        client.trustReclaims(time);
    }

    /** Holds back other guests' new locks on the same volumes until this one has its own back, or the time is up. */
    public void expectReclaims(Duration time) {
        client.expectReclaims(time);
    }

    private void watch() {
        try {
            while (!closed) {
                selector.select();
                onPlatformThread(this::serveWhileBusy);
            }
        } catch (IOException e) {
            PeriodicJob.logFailure("serving volumes", FirepitException.couldNot("wait for a guest", e));
        } finally {
            onPlatformThread(this::release);
        }
    }

    private static void onPlatformThread(Runnable work) {
        try {
            Thread.ofPlatform().name("nfs").daemon().start(work).join();
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }

    private void serveWhileBusy() {
        try {
            while (!closed) {
                if (selector.selectedKeys().contains(accepting)) {
                    accept();
                }
                selector.selectedKeys().clear();
                NfsConnection open = connection;
                if (open != null) {
                    open.serve();
                }
                boolean waits = open != null && open.hasPostponed();
                if (selector.select(waits ? RETRY_MILLIS : IDLE_MILLIS) == 0 && (open == null || open.sleepIfIdle())) {
                    return;
                }
            }
        } catch (IOException | CancelledKeyException e) {
            // The guest connects again, and repeats the requests that had no reply.
            disconnect();
            selector.selectedKeys().clear();
        }
    }

    /** A guest connects again only when it has given up on the connection that it had. */
    private void accept() throws IOException {
        SocketChannel socket;
        try {
            socket = listener.accept();
        } catch (IOException outOfDescriptors) {
            // The connection is still queued, so the selector would report it again at once.
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(RETRY_MILLIS));
            return;
        }
        if (socket != null) {
            disconnect();
            connection = new NfsConnection(socket, selector, protocol);
        }
    }

    private void disconnect() {
        if (connection != null) {
            connection.close();
            connection = null;
        }
    }

    private void release() {
        disconnect();
        try (client) {
            selector.close();
        } catch (IOException e) {
            throw FirepitException.couldNot("stop serving volumes", e);
        }
    }

    /** Releases the guest's files and locks. If a call to the filesystem is stuck, that happens when it returns. */
    @Override
    public void close() {
        closed = true;
        selector.wakeup();
        start();
        try {
            watcher.join(CLOSE_WAIT);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
