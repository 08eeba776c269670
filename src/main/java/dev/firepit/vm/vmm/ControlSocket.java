package dev.firepit.vm.vmm;

import dev.firepit.base.host.FileHandle;
import java.io.IOException;
import java.net.ConnectException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A persistent connection to a VMM's control socket. Each exchange has a deadline, and one that fails drops the
 * connection.
 */
public final class ControlSocket implements AutoCloseable {
    /** For calls that move no memory. Generous, since a loaded host must not look like a hung VMM. */
    public static final Duration QUICK_TIMEOUT = Duration.ofSeconds(60);

    public static final Duration SLOW_TIMEOUT = Duration.ofMinutes(10);

    private static final Duration CONNECT_RETRY_DELAY = Duration.ofMillis(1).dividedBy(2);

    /** One request and its reply. */
    public interface Exchange<T> {
        /** {@code fresh} tells whether this is the connection's first exchange. */
        T run(SocketChannel channel, boolean fresh) throws IOException;
    }

    private final Jail jail;
    private final ReentrantLock exchangeLock = new ReentrantLock();
    private final AtomicLong answers = new AtomicLong();
    private final AtomicLong probes = new AtomicLong();
    private volatile @Nullable SocketChannel connection;
    private volatile boolean awaitingAnswer;
    private volatile boolean closed;

    public ControlSocket(Jail jail) {
        this.jail = jail;
    }

    /**
     * While a request is unanswered, returns a number that stays the same until the VMM answers something. A request
     * that timed out still counts as unanswered.
     */
    public OptionalLong unanswered() {
        return awaitingAnswer ? OptionalLong.of(answers.get()) : OptionalLong.empty();
    }

    /** For a request that does no harm if it arrives twice. It is sent again if a {@link #probe} cuts it off. */
    public <T> T exchange(Duration deadline, Exchange<T> exchange) throws IOException {
        long probesBefore = probes.get();
        try {
            return exchangeOnce(deadline, exchange);
        } catch (ClosedChannelException e) {
            if (probes.get() == probesBefore) {
                throw e;
            }
            return exchangeOnce(deadline, exchange);
        }
    }

    public <T> T exchangeOnce(Duration deadline, Exchange<T> exchange) throws IOException {
        exchangeLock.lock();
        try {
            awaitingAnswer = true;
            T reply = exchangeLocked(deadline, exchange);
            awaitingAnswer = false;
            answers.incrementAndGet();
            return reply;
        } finally {
            exchangeLock.unlock();
        }
    }

    private <T> T exchangeLocked(Duration deadline, Exchange<T> exchange) throws IOException {
        SocketChannel known = connection;
        SocketChannel channel = known != null ? known : connect();
        connection = channel;
        if (closed) {
            drop();
            throw new IOException("the VMM has ended");
        }
        var finished = new CompletableFuture<Boolean>();
        var _ = finished.orTimeout(deadline.toMillis(), TimeUnit.MILLISECONDS).whenComplete((_, late) -> {
            if (late != null) {
                drop();
            }
        });
        try {
            return exchange.run(channel, known == null);
        } catch (IOException e) {
            drop();
            throw finished.isCompletedExceptionally()
                    ? new IOException("the VMM didn't answer within " + deadline.toSeconds() + " s", e)
                    : e;
        } finally {
            finished.complete(true);
        }
    }

    /**
     * Sends a request on a fresh connection, bypassing any call that is waiting, and returns whether the VMM answered.
     * It has no deadline, because the watchdog ends a VMM that stays silent.
     *
     * @throws IOException if the server couldn't ask, which says nothing of the VMM
     */
    public boolean probe(Exchange<?> request) throws IOException {
        try (SocketChannel channel = open()) {
            // QEMU serves one connection at a time. This one is next in its queue, ahead of the waiting calls.
            probes.incrementAndGet();
            drop();
            try {
                request.run(channel, true);
            } catch (IOException e) {
                return false;
            }
            answers.incrementAndGet();
            return true;
        } catch (ConnectException refused) {
            return false;
        }
    }

    public static void write(SocketChannel channel, byte[] request) throws IOException {
        for (var buffer = ByteBuffer.wrap(request); buffer.hasRemaining(); ) {
            channel.write(buffer);
        }
    }

    /** Reads at least one byte. */
    public static void read(SocketChannel channel, ByteBuffer into) throws IOException {
        if (!into.hasRemaining()) {
            throw new IOException("the VMM's reply is too long");
        }
        if (channel.read(into) < 0) {
            throw new IOException("the VMM closed its socket");
        }
    }

    private SocketChannel connect() throws IOException {
        long deadline = System.nanoTime() + QUICK_TIMEOUT.toNanos();
        while (true) {
            try {
                return open();
            } catch (IOException e) {
                if (!jail.isAlive()) {
                    throw new IOException("the VMM has ended", e);
                }
                if (System.nanoTime() - deadline > 0) {
                    throw new IOException("the VMM never opened its socket", e);
                }
                LockSupport.parkNanos(CONNECT_RETRY_DELAY.toNanos());
            }
        }
    }

    private SocketChannel open() throws IOException {
        // Connect through a file descriptor, because the real path may be too long for a socket address, or may be a
        // link out of the jail.
        try (var socket = FileHandle.pin(jail.path(JailFile.SOCKET))) {
            return SocketChannel.open(UnixDomainSocketAddress.of(socket.path()));
        }
    }

    @Override
    public void close() {
        closed = true;
        drop();
    }

    private void drop() {
        SocketChannel channel = connection;
        connection = null;
        try {
            if (channel != null) {
                channel.close();
            }
        } catch (IOException e) {
            // Nothing was waiting to be sent.
        }
    }
}
