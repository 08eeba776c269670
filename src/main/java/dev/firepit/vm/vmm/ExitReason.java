package dev.firepit.vm.vmm;

import dev.firepit.base.host.ConfinedProcess.Exit;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Explains why a VM ended. The VMM's exit status takes precedence over the console, because a guest can print anything.
 */
final class ExitReason {
    private static final int SIGKILL = 9;
    private static final String PANIC = "Kernel panic - not syncing: ";
    private static final Pattern SHUTDOWN = Pattern.compile("reboot: (Power down|Power off not|System halted)");
    private static final Pattern REBOOT = Pattern.compile("reboot: Restarting system|sysrq: Resetting");
    private static final String PANIC_END = "---[ end " + PANIC;

    /** QEMU catches SIGTERM, says this, and exits with 0. */
    private static final String TERMINATED = "terminating on signal";

    private ExitReason() {}

    static String explain(Optional<Exit> exit, List<String> console) {
        return exit.flatMap(ExitReason::ofExit)
                .or(() -> ofConsole(console))
                .orElse(exit.isPresent() ? "its guest shut down or rebooted" : "its VMM was killed or crashed");
    }

    private static Optional<String> ofExit(Exit exit) {
        if (!exit.bySignal()) {
            return exit.number() == 0
                    ? Optional.empty()
                    : Optional.of("its VMM crashed with exit code " + exit.number());
        }
        return Optional.of(
                exit.number() == SIGKILL
                        ? "its VMM was killed, by an operator or for lack of memory on the host"
                        : "its VMM crashed with signal " + exit.number());
    }

    private static Optional<String> ofConsole(List<String> console) {
        return console.reversed().stream()
                .flatMap(line -> ofLine(line).stream())
                .findFirst();
    }

    /** Returns the reason if this is a line after which a kernel halts permanently, which may leave its VMM running. */
    static Optional<String> ofHalt(String line) {
        return line.contains(PANIC_END) || SHUTDOWN.matcher(line).find() ? ofLine(line) : Optional.empty();
    }

    private static Optional<String> ofLine(String line) {
        int panic = line.indexOf(PANIC);
        if (panic >= 0) {
            String cause = line.substring(panic + PANIC.length()).replace(" ]---", "");
            return Optional.of("its kernel panicked (" + cause + ")");
        }
        if (SHUTDOWN.matcher(line).find()) {
            return Optional.of("its guest shut down");
        }
        if (REBOOT.matcher(line).find()) {
            return Optional.of("its guest rebooted");
        }
        return line.contains(TERMINATED) ? Optional.of("its VMM was killed by a signal") : Optional.empty();
    }
}
