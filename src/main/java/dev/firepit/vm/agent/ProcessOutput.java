package dev.firepit.vm.agent;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A reader attached to a command, which waits for it when it falls behind. Closing leaves the command
 * running; any thread may do it, and a blocked {@link #next} then fails at once.
 */
public final class ProcessOutput implements AutoCloseable {
    private static final int MAX_UNACKNOWLEDGED_BYTES = 32 * 1024;

    private final AgentCall call;
    private final ProcessInfo process;
    private final IntConsumer onDetach;
    private final DeliveryEstimator delivery;
    private final BiConsumer<Integer, Long> onRewind;
    private final CompletableFuture<Optional<ProcessEvent.Exit>> over = new CompletableFuture<>();
    private long offset;
    private long acknowledged;
    private volatile boolean closed;
    private boolean disconnected;
    private ProcessEvent.@Nullable Exit exit;

    ProcessOutput(AgentCall call, long offset) {
        this(call, offset, _ -> {}, (_, _) -> {});
    }

    /**
     * Makes a reader that the command waits for.
     *
     * @param onDetach tells the agent, for this pid, not to wait for the reader
     * @param onRewind tells the agent, for this pid, from which offset the client may lack the output
     */
    ProcessOutput(AgentCall call, long offset, IntConsumer onDetach, BiConsumer<Integer, Long> onRewind) {
        this.call = call;
        this.process = call.parse(ProcessInfo::from);
        this.onDetach = onDetach;
        this.onRewind = onRewind;
        this.offset = offset;
        this.acknowledged = offset;
        this.delivery = new DeliveryEstimator(offset, System.nanoTime());
    }

    public int pid() {
        return process.pid();
    }

    /** The command as it was when this reader attached. */
    public ProcessInfo process() {
        return process;
    }

    /**
     * Calls the listener once: with the exit, before {@link #next} returns it, or without one if the reader is closed
     * first. It must not block.
     */
    public void whenOver(Consumer<Optional<ProcessEvent.Exit>> listener) {
        var _ = over.thenAccept(listener);
    }

    /** Waits for the next event, however long. After the exit it returns the exit again. */
    public ProcessEvent next() {
        return next(Deadline.NONE);
    }

    /** Like {@link #next()}, but gives up, and closes, after this long. */
    public ProcessEvent next(Duration timeout) {
        return next(Deadline.in(timeout));
    }

    private ProcessEvent next(Deadline deadline) {
        if (exit != null) {
            return exit;
        }
        try {
            ProcessEvent event = call.next(deadline, this::decode);
            delivery.beginSending(System.nanoTime());
            if (event instanceof ProcessEvent.Exit last) {
                exit = last;
                over.complete(Optional.of(last));
            }
            return event;
        } catch (FirepitException e) {
            disconnected |= !closed;
            throw e;
        }
    }

    /**
     * Tells the agent that the events so far were sent to a client that does not track offsets, so that
     * {@link GuestProcesses#resume} continues after them. While more events are waiting, acknowledgements are batched.
     *
     * @param flush waits until they have been sent on, and returns whether they were
     */
    public void acknowledge(BooleanSupplier flush) {
        if (exit != null || offset == acknowledged || process.history().isEmpty()) {
            return;
        }
        AgentConnection connection = call.connection();
        try {
            boolean due = offset - acknowledged >= MAX_UNACKNOWLEDGED_BYTES
                    || connection.rawInput().available() == 0;
            if (due && flush.getAsBoolean()) {
                connection.send(
                        new RequestFrame(AgentOperation.ACKNOWLEDGE)
                                .size(offset)
                                .frame(0),
                        Deadline.standard());
                acknowledged = offset;
            }
        } catch (IOException e) {
            // The next read fails too, and says so.
        } finally {
            delivery.endSending(acknowledged, System.nanoTime());
        }
    }

    /**
     * Closes the reader of a client that a host has disconnected. It first rewinds the acknowledged offset, to cover
     * output that may not have reached the client. Any thread that may block can call it.
     *
     * @param relayed whether another host was passing the stream on
     */
    public void closeUnconfirmed(boolean relayed) {
        try {
            if (process.history().isPresent()) {
                onRewind.accept(pid(), delivery.resumeOffset(relayed, System.nanoTime()));
            }
        } catch (FirepitException e) {
            // The agent goes by the last acknowledgement that it got.
        } finally {
            close();
        }
    }

    /**
     * Closes the reader of a client that has left, so that the command doesn't wait for it. Call it on the reading
     * thread. It only closes if the reader had been cut off from the guest, since that client may yet come back.
     */
    public void detach() {
        close();
        if (exit == null && !disconnected && process.history().isPresent()) {
            onDetach.accept(pid());
        }
    }

    // Offsets are counted here, so that a guest can't make them jump or run backward.
    private ProcessEvent decode(ReplyFrame reply) {
        long from = offset;
        if (reply.kind() == ReplyFrame.Kind.OUTPUT) {
            var channel = reply.choice(ProcessEvent.Channel.values());
            byte[] data = reply.data();
            offset += data.length;
            return new ProcessEvent.Output(channel, from, data);
        }
        if (reply.kind() == ReplyFrame.Kind.GAP) {
            offset = reply.size();
            if (offset <= from) {
                throw ReplyFrame.protocolViolation("a gap that runs backward");
            }
            return new ProcessEvent.Gap(from, offset);
        }
        return ProcessEvent.Exit.from(reply.expect(ReplyFrame.Kind.DONE)).withOomFlag(reply);
    }

    @Override
    public void close() {
        closed = true;
        over.complete(Optional.empty());
        call.close();
    }
}
