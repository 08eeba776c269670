package dev.firepit.sandbox.lifecycle;

import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.recording.HistoryLog;
import dev.firepit.sandbox.recording.RecordedCell;
import dev.firepit.sandbox.recording.RecordedFiles;
import dev.firepit.sandbox.recording.RecordedProcesses;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.agent.Guest;
import dev.firepit.vm.agent.ProcessSpec;
import dev.firepit.vm.agent.WindowSize;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** Access to a running sandbox for one call or stream. The sandbox counts as in use until this is closed. */
public final class SandboxAccess implements AutoCloseable {
    private final Sandbox sandbox;
    private final Guest guest;
    private final Map<String, String> networkEnv;
    private final HistoryLog history;
    private final Runnable release;
    private final AtomicBoolean closed = new AtomicBoolean();

    SandboxAccess(Sandbox sandbox, Guest guest, Map<String, String> networkEnv, HistoryLog history, Runnable release) {
        this.history = history;
        this.sandbox = sandbox;
        this.guest = guest;
        this.networkEnv = networkEnv;
        this.release = release;
    }

    public Sandbox sandbox() {
        return sandbox;
    }

    /** Nothing that is done through this is recorded, so a client's commands and writes go through the next three. */
    public Guest guest() {
        return guest;
    }

    public RecordedProcesses processes(Via via) {
        return new RecordedProcesses(history, sandbox.id(), via, guest.processes());
    }

    public RecordedFiles files(Via via) {
        return new RecordedFiles(history, sandbox.id(), via, guest.files());
    }

    public RecordedCell recordCell(Via via, String code, Optional<String> language, Optional<String> context) {
        return new RecordedCell(history, sandbox.id(), via, user(Optional.empty()), code, language, context);
    }

    /** The user that is named, or else the template's. */
    public String user(Optional<String> named) {
        return named.orElse(sandbox.defaults().user());
    }

    public String shell() {
        return sandbox.defaults().shell(guest.files());
    }

    /**
     * Builds a command for this sandbox. Its own variables override the sandbox's, which override the placeholders of
     * secrets, which override the template's.
     */
    public ProcessSpec processSpec(
            List<String> argv,
            Optional<String> user,
            Optional<String> cwd,
            Map<String, String> env,
            boolean stdin,
            Optional<WindowSize> pty,
            Optional<Duration> timeout) {
        RequestLimits.checkEnv(env);
        CommandDefaults defaults = sandbox.defaults();
        return new ProcessSpec(
                argv,
                user(user),
                cwd.or(() -> Optional.ofNullable(defaults.workdir())),
                defaults.environment(List.of(networkEnv, sandbox.env(), env)),
                stdin,
                pty,
                timeout);
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            release.run();
        }
    }
}
