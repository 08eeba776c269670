package dev.firepit.sandbox;

import dev.firepit.guest.Guest;
import dev.firepit.guest.ProcessSpec;
import dev.firepit.guest.WindowSize;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** The use of a running sandbox for one call or stream. */
public final class Access implements AutoCloseable {
    public static final String DEFAULT_USER = "user";

    private final Sandbox sandbox;
    private final Guest guest;
    private final Map<String, String> networkEnv;
    private final Runnable release;
    private final AtomicBoolean closed = new AtomicBoolean();

    Access(Sandbox sandbox, Guest guest, Map<String, String> networkEnv, Runnable release) {
        this.sandbox = sandbox;
        this.guest = guest;
        this.networkEnv = networkEnv;
        this.release = release;
    }

    public Sandbox sandbox() {
        return sandbox;
    }

    public Guest guest() {
        return guest;
    }

    /** A command as it runs in this sandbox: its variables go over the sandbox's, and those over the network's. */
    public ProcessSpec processSpec(
            List<String> argv,
            Optional<String> user,
            Optional<String> cwd,
            Map<String, String> env,
            boolean stdin,
            Optional<WindowSize> pty,
            Optional<Duration> timeout) {
        Limits.checkEnv(env);
        var merged = new HashMap<>(networkEnv);
        merged.putAll(sandbox.env());
        merged.putAll(env);
        return new ProcessSpec(argv, user.orElse(DEFAULT_USER), cwd, merged, stdin, pty, timeout);
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            release.run();
        }
    }
}
