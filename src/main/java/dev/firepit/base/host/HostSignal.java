package dev.firepit.base.host;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.util.Set;
import java.util.function.Consumer;

/** The signals that a command or the server handles itself. The JDK has no supported way to catch them. */
public enum HostSignal {
    SIGHUP(1),
    SIGINT(2),
    SIGUSR1(10),
    SIGTERM(15),
    SIGWINCH(28);

    private final int number;

    HostSignal(int number) {
        this.number = number;
    }

    /** The exit status by which a shell reports this signal. */
    public int exitStatus() {
        return 128 + number;
    }

    /** From now on these signals don't end the process, but go to the listener. Call it once in a process. */
    public static void trap(Set<HostSignal> signals, Consumer<HostSignal> listener) {
        NativeLibrary.load();
        try {
            Syscalls.check(openPipe(), "pipe");
            for (var signal : signals) {
                Syscalls.check(sendToPipe(signal.number), signal);
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("catch signals", e);
        }
        Thread.ofPlatform().daemon().name("signals").start(() -> dispatch(listener));
    }

    private static void dispatch(Consumer<HostSignal> listener) {
        for (int caught = readPipe(); caught > 0; caught = readPipe()) {
            for (var signal : values()) {
                if (signal.number == caught) {
                    listener.accept(signal);
                }
            }
        }
    }

    private static native int openPipe();

    private static native int sendToPipe(int number);

    private static native int readPipe();
}
