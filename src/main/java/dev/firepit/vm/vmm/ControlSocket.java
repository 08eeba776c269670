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

/** A kept connection to a VMM's socket. Each exchange has a deadline, and one that fails drops the connection. */
public final class ControlSocket implements AutoCloseable {
    /** For calls that move no memory. Generous, since a loaded host must not look like a hung VMM. */
    public static final Duration QUICK = Duration.ofSeconds(60);

    public static final Duration SLOW = Duration.ofMinutes(10);

    private static final Duration RETRY = Duration.ofMillis(1).dividedBy(2);

    /** One request and its reply. */
    public interface Exchange<T> {
        /** {@code fresh} tells whether this is the connection's first exchange. */
        T over(SocketChannel channel, boolean fresh) throws IOException;
    }

    private final Jail jail;
    private final ReentrantLock turn = new ReentrantLock();
    private final AtomicLong answers = new AtomicLong();
    private final AtomicLong probes = new AtomicLong();
    private volatile @Nullable SocketChannel kept;
    private volatile boolean owed;
    private volatile boolean closed;

    public ControlSocket(Jail jail) {
        this.jail = jail;
    }

    /** While the VMM owes an answer, a number that stays the same until it gives one. A timeout leaves it owing. */
    public OptionalLong unanswered() {
        return owed ? OptionalLong.of(answers.get()) : OptionalLong.empty();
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
        turn.lock();
        try {
            owed = true;
            T reply = exchangeInTurn(deadline, exchange);
            owed = false;
            answers.incrementAndGet();
            return reply;
        } finally {
            turn.unlock();
        }
    }

    private <T> T exchangeInTurn(Duration deadline, Exchange<T> exchange) throws IOException {
        SocketChannel known = kept;
        SocketChannel channel = known != null ? known : connect();
        kept = channel;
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
            return exchange.over(channel, known == null);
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
     * Asks on a fresh connection, past any call that is waiting, and returns whether the VMM answered. It has no
     * deadline, since the watchdog ends a VMM that stays silent.
     *
     * @throws IOException if the server couldn't ask, which says nothing of the VMM
     */
    public boolean probe(Exchange<?> question) throws IOException {
        try (SocketChannel channel = open()) {
            // QEMU serves one connection at a time. This one is next in its queue, ahead of the waiting calls.
            probes.incrementAndGet();
            drop();
            try {
                question.over(channel, true);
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
        long deadline = System.nanoTime() + QUICK.toNanos();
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
                LockSupport.parkNanos(RETRY.toNanos());
            }
        }
    }

    private SocketChannel open() throws IOException {
        // Through a descriptor: the real path may be too long for a socket address, or a link out of the jail.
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
        SocketChannel channel = kept;
        kept = null;
        try {
            if (channel != null) {
                channel.close();
            }
        } catch (IOException e) {
            // Nothing was waiting to be sent.
        }
    }
}
