package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;

/**
 * One call to the agent, which holds a connection from the first reply until it is closed. Closing returns the
 * connection to the pool if every request has had its last reply. Otherwise it aborts the connection, which cancels the
 * operation in the guest.
 */
final class AgentCall implements AutoCloseable {
    // The replies to this many requests always fit in the socket's buffers, so pipelining them can't deadlock.
    private static final int MAX_PIPELINED_REQUESTS = 16;
    private static final long MAX_COLLECTED_BYTES = 64L << 20;

    private final AgentConnectionPool connections;
    private final AgentConnection connection;
    private final AtomicBoolean closed = new AtomicBoolean();
    private ReplyFrame first;
    private int unanswered = 1;
    private volatile boolean reusable;
    private volatile boolean neverReused;

    AgentCall(AgentConnectionPool connections, AgentConnection connection, ReplyFrame first) {
        this.connections = connections;
        this.connection = connection;
        this.first = first;
    }

    /** Decodes the first reply, once. Like every method here, it closes the call when it fails. */
    <T> T parse(Function<ReplyFrame, T> decoder) {
        return decode(first, decoder);
    }

    <T> T next(Deadline deadline, Function<ReplyFrame, T> decoder) {
        return decode(receive(deadline), decoder);
    }

    /** Decodes every reply, from the first up to {@code DONE}. */
    <T> List<T> collect(Deadline deadline, Function<ReplyFrame, T> decoder) {
        var items = new ArrayList<T>();
        long bytes = 0;
        ReplyFrame reply = first;
        for (; reply.kind() != ReplyFrame.Kind.DONE; reply = receive(deadline)) {
            items.add(decode(reply, decoder));
            bytes += reply.decodedBytes();
            if (bytes > MAX_COLLECTED_BYTES) {
                close();
                throw new FirepitException(
                        ErrorCode.TOO_LARGE,
                        "the list needs over %d MiB of memory; read it with a command in the sandbox"
                                .formatted(MAX_COLLECTED_BYTES >> 20));
            }
        }
        decode(reply, Function.identity());
        return items;
    }

    /** Sends a further request that has a single reply, without waiting for it. */
    void send(RequestFrame request) {
        if (unanswered == MAX_PIPELINED_REQUESTS) {
            nextDone();
        }
        reusable = false;
        unanswered++;
        Deadline deadline = Deadline.standard();
        try {
            connection.send(request.frame(0), deadline);
        } catch (IOException e) {
            close();
            throw AgentConnectionPool.connectionLost(e, deadline);
        }
    }

    /** Waits for the replies to all that was sent, and returns the last. */
    ReplyFrame finish() {
        ReplyFrame last = first;
        while (unanswered > 0) {
            last = nextDone();
        }
        return last;
    }

    /** Waits for the outstanding replies, then begins another operation on the same connection. */
    AgentCall then(RequestFrame request) {
        finish();
        send(request);
        first = receive(Deadline.standard());
        return this;
    }

    /**
     * Keeps the connection out of the pool. An operation that sends requests directly on the connection needs this, or
     * their replies would reach the connection's next call.
     */
    void neverReuse() {
        neverReused = true;
    }

    /** Returns the connection, for an operation that goes on to use it directly. */
    AgentConnection connection() {
        return connection;
    }

    private ReplyFrame nextDone() {
        return next(Deadline.standard(), reply -> reply.expect(ReplyFrame.Kind.DONE));
    }

    private ReplyFrame receive(Deadline deadline) {
        try {
            if (closed.get()) {
                throw new EOFException("closed by the host");
            }
            return connection.receive(deadline);
        } catch (IOException e) {
            close();
            throw AgentConnectionPool.connectionLost(e, deadline);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private <T> T decode(ReplyFrame reply, Function<ReplyFrame, T> decoder) {
        try {
            if (reply.kind() == ReplyFrame.Kind.FAILED) {
                FirepitException refusal = AgentErrors.from(reply);
                reusable = --unanswered == 0;
                throw refusal;
            }
            T decoded = decoder.apply(reply);
            if (reply.kind() == ReplyFrame.Kind.DONE) {
                reusable = --unanswered == 0;
            }
            return decoded;
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        if (reusable && !neverReused) {
            connections.release(connection);
        } else {
            connections.discard(connection);
        }
    }
}
