package dev.firepit.vm.agent;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A command that runs, or that the agent still remembers.
 *
 * @param argv cut off after 32 KiB or more, and after 256 bytes in an older result
 * @param outputBytes how much it has written, which is the offset of its next byte
 * @param history absent where the agent is too old to tell
 * @param endedAt absent while it runs, or where the agent is too old to tell
 */
public record ProcessInfo(
        int pid,
        List<String> argv,
        String user,
        String note,
        boolean pty,
        Instant startedAt,
        long outputBytes,
        Optional<ProcessEvent.Exit> exit,
        Optional<History> history,
        Optional<Instant> endedAt) {
    /**
     * The details that only newer agents report.
     *
     * @param cutAt if readers that acknowledge their output were disconnected, the lowest offset that any of them had
     *     acknowledged
     */
    public record History(boolean argvTruncated, OptionalLong cutAt) {
        private static History from(ReplyFrame reply) {
            boolean argvTruncated = reply.flag();
            boolean cut = reply.flag();
            long offset = reply.size();
            return new History(argvTruncated, cut ? OptionalLong.of(offset) : OptionalLong.empty());
        }
    }

    public ProcessInfo {
        argv = List.copyOf(argv);
    }

    public boolean running() {
        return exit.isEmpty();
    }

    static ProcessInfo from(ReplyFrame reply) {
        reply.expect(ReplyFrame.Kind.PROCESS);
        int pid = reply.number(1, Integer.MAX_VALUE);
        boolean pty = reply.flag();
        Instant startedAt = reply.instant();
        long outputBytes = reply.size();
        boolean finished = reply.flag();
        var exit = ProcessEvent.Exit.from(reply);
        String user = reply.text();
        String note = reply.text();
        List<String> argv = reply.texts();
        Optional<History> history = reply.optionalFlag() ? Optional.of(History.from(reply)) : Optional.empty();
        return new ProcessInfo(
                pid,
                argv,
                user,
                note,
                pty,
                startedAt,
                outputBytes,
                finished ? Optional.of(exit.withOomFlag(reply)) : Optional.empty(),
                history,
                finished && reply.optionalFlag() ? Optional.of(reply.instant()) : Optional.empty());
    }
}
