package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Opens connections to the agent, keeps a few idle ones for reuse, and can abort them all. */
final class AgentConnectionPool {
    private static final int MAX_IDLE = 4;
    private static final long FIRST_DIAL_MILLIS = 20;
    private static final long LIVENESS_CHECK_MILLIS = 1000;
    private static final long REFUSED_RETRY_MILLIS = 2;

    private final Dialer dialer;
    private final InetSocketAddress agent;

    // All guarded by this. The generation changes at each disconnect, which ends the calls that began before it.
    private final Set<AgentConnection> open = new HashSet<>();
    private final Deque<AgentConnection> idle = new ArrayDeque<>();
    private long generation;
    private boolean closed;

    private volatile Runnable callListener = () -> {};

    AgentConnectionPool(Dialer dialer, InetSocketAddress agent) {
        this.dialer = dialer;
        this.agent = agent;
    }

    void onCall(Runnable listener) {
        callListener = listener;
    }

    synchronized boolean hasOpenCalls() {
        return open.size() > idle.size();
    }

    /** Runs an operation that has a single reply. */
    ReplyFrame request(RequestFrame request, Deadline deadline) {
        try (AgentCall call = begin(request, deadline)) {
            return call.parse(reply -> reply.expect(ReplyFrame.Kind.DONE));
        }
    }

    AgentCall begin(RequestFrame request, Deadline deadline) {
        return begin(() -> request, deadline, () -> true);
    }

    /**
     * Sends the request, built once there is a connection, and waits for the first reply. If an idle connection turns
     * out dead, the request goes again under the same id, which the agent refuses if it has seen it.
     */
    AgentCall begin(Supplier<RequestFrame> request, Deadline deadline, BooleanSupplier stillAlive) {
        callListener.run();
        long callGeneration = generation();
        long callId = ThreadLocalRandom.current().nextLong() | 1;
        while (true) {
            AgentConnection kept = takeIdle();
            AgentConnection connection = kept != null ? kept : dial(callGeneration, deadline, stillAlive);
            try {
                connection.send(request.get().frame(callId), deadline);
                while (!connection.awaitReply(
                        Deadline.in(Duration.ofMillis(deadline.millisLeft(LIVENESS_CHECK_MILLIS))))) {
                    requireStillWaiting(deadline, stillAlive);
                }
                return new AgentCall(this, connection, connection.receive(deadline));
            } catch (IOException e) {
                boolean stale = kept != null
                        && !connection.isAborted()
                        && !deadline.hasPassed()
                        && !Thread.currentThread().isInterrupted();
                discard(connection);
                if (!stale) {
                    throw connectionLost(e, deadline);
                }
            } catch (RuntimeException e) {
                discard(connection);
                throw e;
            }
        }
    }

    // A tap drops SYNs until its VM runs, and the kernel would wait a second to send another. So each attempt is
    // short at first, and longer as time passes, which lets a slow guest finish a handshake too.
    private AgentConnection dial(long callGeneration, Deadline deadline, BooleanSupplier stillAlive) {
        Deadline dialing = deadline.equals(Deadline.NONE) ? Deadline.standard() : deadline;
        while (true) {
            long waited = dialing.elapsed().toMillis();
            AgentConnection connection = register(callGeneration);
            try {
                connection.connect(agent, dialing.millisLeft(FIRST_DIAL_MILLIS + waited / 8));
                return connection;
            } catch (SocketTimeoutException e) {
                discard(connection);
            } catch (IOException e) {
                discard(connection);
                pause(callGeneration, Math.min(REFUSED_RETRY_MILLIS + waited / 64, LIVENESS_CHECK_MILLIS));
            }
            requireStillWaiting(dialing, stillAlive);
        }
    }

    private AgentConnection register(long callGeneration) {
        requireGeneration(callGeneration);
        AgentConnection connection;
        try {
            connection = new AgentConnection(dialer.open());
        } catch (IOException e) {
            throw FirepitException.couldNot("open a socket to the guest", e);
        }
        synchronized (this) {
            if (generation == callGeneration) {
                open.add(connection);
                return connection;
            }
        }
        connection.abort();
        throw disconnected();
    }

    private synchronized void pause(long callGeneration, long millis) {
        Deadline end = Deadline.in(Duration.ofMillis(millis));
        try {
            while (generation == callGeneration && !end.hasPassed()) {
                wait(end.millisLeft(millis));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw disconnected();
        }
    }

    private static void requireStillWaiting(Deadline deadline, BooleanSupplier stillAlive) {
        if (!stillAlive.getAsBoolean()) {
            throw new FirepitException(
                    ErrorCode.GUEST_FAULT, "the VM ended before its agent answered; its console log says why");
        }
        if (deadline.hasPassed()) {
            throw deadline.timeoutError();
        }
    }

    private synchronized void requireGeneration(long callGeneration) {
        if (closed || generation != callGeneration) {
            throw disconnected();
        }
    }

    private synchronized long generation() {
        return generation;
    }

    private synchronized @Nullable AgentConnection takeIdle() {
        return idle.poll();
    }

    void release(AgentConnection connection) {
        synchronized (this) {
            if (open.contains(connection) && idle.size() < MAX_IDLE) {
                idle.push(connection);
                return;
            }
        }
        discard(connection);
    }

    void discard(AgentConnection connection) {
        synchronized (this) {
            open.remove(connection);
        }
        connection.abort();
    }

    /** Ends every call, and every connection but the idle one that was used last. */
    synchronized void abortAllButOne() {
        AgentConnection retained = idle.poll();
        open.remove(retained);
        abortAll();
        if (retained != null) {
            open.add(retained);
            idle.push(retained);
        }
    }

    synchronized void abortAll() {
        generation++;
        open.forEach(AgentConnection::abort);
        open.clear();
        idle.clear();
        notifyAll();
    }

    synchronized void close() {
        closed = true;
        abortAll();
    }

    static FirepitException connectionLost(IOException cause, Deadline deadline) {
        if (deadline.hasPassed()) {
            return deadline.timeoutError();
        }
        FirepitException failure = disconnected();
        failure.addSuppressed(cause);
        return failure;
    }

    private static FirepitException disconnected() {
        return new FirepitException(
                ErrorCode.GUEST_FAULT,
                "the connection to the guest ended during the call; check the sandbox's state and try again");
    }
}
