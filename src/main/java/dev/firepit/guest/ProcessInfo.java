package dev.firepit.guest;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * A command that runs, or that the agent still remembers.
 *
 * @param argv cut off after 32 KiB or more
 * @param outputBytes how much it has written, which is the offset of its next byte
 */
public record ProcessInfo(
        int pid,
        List<String> argv,
        String user,
        String note,
        boolean pty,
        Instant startedAt,
        long outputBytes,
        Optional<ProcessEvent.Exit> exit) {
    public ProcessInfo {
        argv = List.copyOf(argv);
    }

    public boolean running() {
        return exit.isEmpty();
    }

    static ProcessInfo from(Reply reply) {
        reply.expect(Reply.Kind.PROCESS);
        int pid = reply.number(1, Integer.MAX_VALUE);
        boolean pty = reply.flag();
        Instant startedAt = reply.instant();
        long outputBytes = reply.size();
        boolean finished = reply.flag();
        var exit = ProcessEvent.Exit.from(reply);
        String user = reply.text();
        String note = reply.text();
        return new ProcessInfo(
                pid,
                reply.texts(),
                user,
                note,
                pty,
                startedAt,
                outputBytes,
                finished ? Optional.of(exit) : Optional.empty());
    }
}
