package dev.firepit.vm.agent;

import dev.firepit.base.error.FirepitException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A command to start.
 *
 * @param user a name or a numeric uid
 * @param cwd the user's home if absent; a relative one starts there
 * @param env variables that are added to the agent's defaults, and override them
 * @param stdin whether it has a standard input, given up front or through {@link GuestProcesses#writeStdin}; a terminal
 *     always has one
 * @param timeout when the whole tree is killed, even if its leader has exited by then
 * @param sparesDaemons whether the timeout is cancelled when the leader exits, which leaves its daemons running
 * @param note any text, which listings give back
 */
public record ProcessSpec(
        List<String> argv,
        String user,
        Optional<String> cwd,
        Map<String, String> env,
        boolean stdin,
        Optional<WindowSize> pty,
        Optional<Duration> timeout,
        boolean sparesDaemons,
        String note) {
    public static final int MAX_NOTE_BYTES = 16 * 1024;

    public ProcessSpec(
            List<String> argv,
            String user,
            Optional<String> cwd,
            Map<String, String> env,
            boolean stdin,
            Optional<WindowSize> pty,
            Optional<Duration> timeout) {
        this(argv, user, cwd, env, stdin, pty, timeout, false, "");
    }

    public ProcessSpec {
        argv = List.copyOf(argv);
        env = Map.copyOf(env);
        if (argv.isEmpty() || argv.getFirst().isEmpty()) {
            throw FirepitException.invalid("argv", "names no program; put one first");
        }
        for (String name : env.keySet()) {
            if (name.isEmpty() || name.contains("=")) {
                throw FirepitException.invalid(
                        "env", "'%s' can't name a variable; use a name without '='".formatted(name));
            }
        }
        if (timeout.isPresent() && !timeout.get().isPositive()) {
            throw FirepitException.invalid("timeoutSeconds", "must be above zero; leave it out for no limit");
        }
    }

    public ProcessSpec sparingDaemons() {
        return new ProcessSpec(argv, user, cwd, env, stdin, pty, timeout, true, note);
    }

    public ProcessSpec withNote(String text) {
        return new ProcessSpec(argv, user, cwd, env, stdin, pty, timeout, sparesDaemons, text);
    }
}
