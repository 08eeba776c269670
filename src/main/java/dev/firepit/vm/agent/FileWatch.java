package dev.firepit.vm.agent;

import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * An active watch on a folder in the guest. Any thread may close it, and a blocked {@link #next} then fails at once.
 */
public final class FileWatch implements AutoCloseable {
    private final AgentCall call;
    private final boolean answersPings;
    private final ReentrantLock sending = new ReentrantLock();
    private long pingsSent;

    // Both are guarded by this.
    private long pingsAnswered;
    private boolean closed;

    FileWatch(AgentCall call) {
        this.call = call;
        answersPings = call.parse(reply -> reply.expect(ReplyFrame.Kind.OPENED).optionalFlag());
        call.neverReuse();
    }

    /** Waits for the next change, however long. Fails with {@code FILE_NOT_FOUND} once the folder itself is gone. */
    public FileEvent next() {
        while (true) {
            Optional<FileEvent> change = call.next(Deadline.NONE, FileWatch::decodeChange);
            if (change.isPresent()) {
                return change.get();
            }
            recordPingReply();
        }
    }

    private static Optional<FileEvent> decodeChange(ReplyFrame reply) {
        return reply.kind() == ReplyFrame.Kind.OPENED ? Optional.empty() : Optional.of(FileEvent.from(reply));
    }

    private synchronized void recordPingReply() {
        pingsAnswered++;
        notifyAll();
    }

    /**
     * Waits until another thread has taken every earlier change from {@link #next} and has called it again, or until
     * the watch is closed. An older agent can't tell when that is, so with one this returns at once.
     */
    public void awaitEarlierChanges() {
        if (!answersPings) {
            return;
        }
        Deadline deadline = Deadline.standard();
        try {
            awaitPingReply(ping(deadline), deadline);
        } catch (IOException e) {
            // The connection has ended, which the reading thread reports.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("interrupted while waiting for a watch", e);
        }
    }

    /** Returns the ping's number. The agent answers each in order, after the changes that were made before it. */
    private long ping(Deadline deadline) throws IOException {
        sending.lock();
        try {
            call.connection().sendBlocking(new RequestFrame(AgentOperation.PING).frame(0), deadline);
            return ++pingsSent;
        } finally {
            sending.unlock();
        }
    }

    private synchronized void awaitPingReply(long ping, Deadline deadline) throws InterruptedException {
        while (pingsAnswered < ping && !closed) {
            if (deadline.hasPassed()) {
                throw deadline.timeoutError();
            }
            TimeUnit.MILLISECONDS.timedWait(this, deadline.millisLeft(Integer.MAX_VALUE));
        }
    }

    @Override
    public void close() {
        call.close();
        synchronized (this) {
            closed = true;
            notifyAll();
        }
    }
}
