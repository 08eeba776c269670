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
 * The use of a connection, from a request's first reply on. Closing keeps the connection for the next call if every
 * request has had its last reply, and otherwise aborts it, which cancels the operation in the guest.
 */
final class AgentCall implements AutoCloseable {
    // Replies to this many requests always fit the socket's buffers, so sending ahead can't deadlock.
    private static final int MAX_AHEAD = 16;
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
        if (unanswered == MAX_AHEAD) {
            nextDone();
        }
        reusable = false;
        unanswered++;
        Deadline deadline = Deadline.usual();
        try {
            connection.send(request.frame(0), deadline);
        } catch (IOException e) {
            close();
            throw AgentConnectionPool.lost(e, deadline);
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

    /** Finishes, then begins another operation on the same connection. */
    AgentCall then(RequestFrame request) {
        finish();
        send(request);
        first = receive(Deadline.usual());
        return this;
    }

    /** For an operation that sends requests past this class, whose replies the connection's next call must not get. */
    void neverReuse() {
        neverReused = true;
    }

    /** For an operation after which the connection carries bare bytes. */
    AgentConnection connection() {
        return connection;
    }

    private ReplyFrame nextDone() {
        return next(Deadline.usual(), reply -> reply.expect(ReplyFrame.Kind.DONE));
    }

    private ReplyFrame receive(Deadline deadline) {
        try {
            if (closed.get()) {
                throw new EOFException("closed by the host");
            }
            return connection.receive(deadline);
        } catch (IOException e) {
            close();
            throw AgentConnectionPool.lost(e, deadline);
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
            connections.keep(connection);
        } else {
            connections.discard(connection);
        }
    }
}
