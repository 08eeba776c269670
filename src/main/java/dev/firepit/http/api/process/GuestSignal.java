package dev.firepit.http.api.process;

import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.agent.ProcessEvent;
import java.util.Arrays;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Linux's standard signals, with their numbers on x86-64. */
public enum GuestSignal {
    SIGHUP(1),
    SIGINT(2),
    SIGQUIT(3),
    SIGILL(4),
    SIGTRAP(5),
    SIGABRT(6),
    SIGBUS(7),
    SIGFPE(8),
    SIGKILL(9),
    SIGUSR1(10),
    SIGSEGV(11),
    SIGUSR2(12),
    SIGPIPE(13),
    SIGALRM(14),
    SIGTERM(15),
    SIGSTKFLT(16),
    SIGCHLD(17),
    SIGCONT(18),
    SIGSTOP(19),
    SIGTSTP(20),
    SIGTTIN(21),
    SIGTTOU(22),
    SIGURG(23),
    SIGXCPU(24),
    SIGXFSZ(25),
    SIGVTALRM(26),
    SIGPROF(27),
    SIGWINCH(28),
    SIGIO(29),
    SIGPWR(30),
    SIGSYS(31);

    private final int number;

    GuestSignal(int number) {
        this.number = number;
    }

    int number() {
        return number;
    }

    /** Takes {@code SIGTERM}, {@code TERM} or {@code term}, as kill(1) does. */
    static GuestSignal parse(String name) {
        String upper = name.toUpperCase(Locale.ROOT);
        return Arrays.stream(values())
                .filter(signal -> signal.name().equals(upper) || signal.name().equals("SIG" + upper))
                .findFirst()
                .orElseThrow(() -> FirepitException.invalid(
                        "signal", "'%s' is no signal; give a name such as SIGINT, SIGTERM or SIGKILL".formatted(name)));
    }

    /** The signal that ended a command, if one did. Real-time signals have no names, and read as {@code SIG34}. */
    public static @Nullable String nameOf(ProcessEvent.Exit exit) {
        int number = exit.signal();
        if (number == 0) {
            return null;
        }
        return Arrays.stream(values())
                .filter(signal -> signal.number == number)
                .map(GuestSignal::name)
                .findFirst()
                .orElse("SIG" + number);
    }
}
