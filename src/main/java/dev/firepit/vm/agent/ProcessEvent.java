package dev.firepit.vm.agent;

import java.util.Locale;

/** One step of a command's output. Offsets count bytes across all of its channels, in the order of arrival. */
public sealed interface ProcessEvent {
    /** The stream that output came from. The protocol sends these by ordinal, so their order must not change. */
    enum Channel {
        STDOUT,
        STDERR,
        PTY;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Bytes as they were written: a character may be split between two events. */
    @SuppressWarnings("ArrayRecordComponent") // Handed over, never shared or compared.
    record Output(Channel channel, long offset, byte[] data) implements ProcessEvent {}

    /** Output that was dropped while nobody was attached; {@code to} is exclusive. */
    record Gap(long from, long to) implements ProcessEvent {}

    /**
     * The last event. After signal n, {@code exitCode} is 128 + n; otherwise {@code signal} is 0.
     *
     * @param oomKilled whether it failed after the kernel had killed one of its processes for lack of memory
     */
    record Exit(int exitCode, int signal, boolean timedOut, boolean oomKilled) implements ProcessEvent {
        static Exit from(ReplyFrame reply) {
            return new Exit(reply.number(0, 255), reply.number(0, GuestProcesses.MAX_SIGNAL), reply.flag(), false);
        }

        /** Adds the flag that ends the frame. Older agents leave it out. */
        Exit withOomFlag(ReplyFrame reply) {
            return new Exit(exitCode, signal, timedOut, reply.optionalFlag());
        }
    }
}
