package dev.firepit.guest;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A reader attached to a command, which waits for it when it falls behind. Closing detaches and leaves the command
 * running; any thread may do it, and a blocked {@link #next} then fails at once.
 */
public final class ProcessOutput implements AutoCloseable {
    private final Call call;
    private final ProcessInfo process;
    private long offset;
    private ProcessEvent.@Nullable Exit exit;

    ProcessOutput(Call call, long offset) {
        this.call = call;
        this.process = call.parse(ProcessInfo::from);
        this.offset = offset;
    }

    public int pid() {
        return process.pid();
    }

    /** The command as it was when this reader attached. */
    public ProcessInfo process() {
        return process;
    }

    /** Waits for the next event, however long. After the exit it returns the exit again. */
    public ProcessEvent next() {
        return next(Deadline.NONE);
    }

    /** Like {@link #next()}, but gives up, and detaches, after this long. */
    public ProcessEvent next(Duration patience) {
        return next(Deadline.in(patience));
    }

    private ProcessEvent next(Deadline deadline) {
        if (exit != null) {
            return exit;
        }
        ProcessEvent event = call.next(deadline, this::decode);
        if (event instanceof ProcessEvent.Exit last) {
            exit = last;
        }
        return event;
    }

    // Offsets are counted here, so that a guest can't make them jump or run backward.
    private ProcessEvent decode(Reply reply) {
        long from = offset;
        if (reply.kind() == Reply.Kind.OUTPUT) {
            var channel = reply.choice(ProcessEvent.Channel.values());
            byte[] data = reply.data();
            offset += data.length;
            return new ProcessEvent.Output(channel, from, data);
        }
        if (reply.kind() == Reply.Kind.GAP) {
            offset = reply.size();
            if (offset <= from) {
                throw Reply.broken("a gap that runs backward");
            }
            return new ProcessEvent.Gap(from, offset);
        }
        return ProcessEvent.Exit.from(reply.expect(Reply.Kind.DONE));
    }

    @Override
    public void close() {
        call.close();
    }
}
