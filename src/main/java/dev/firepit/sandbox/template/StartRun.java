package dev.firepit.sandbox.template;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static dev.firepit.base.error.ErrorCode.COMMAND_NOT_EXECUTABLE;
import static dev.firepit.base.error.ErrorCode.COMMAND_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.PERMISSION_DENIED;
import static dev.firepit.base.error.ErrorCode.PORT_CLOSED;
import static dev.firepit.base.error.ErrorCode.PROCESS_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.UNKNOWN_USER;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.vm.agent.Guest;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessInfo;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.ProcessSpec;
import dev.firepit.vm.machine.Machine;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** One run of a start command in a guest, from its launch until it is ready. Its failures are {@code BUILD_FAILED}. */
public final class StartRun {
    /** It is on a tmpfs, so it lasts exactly as long as the process table that it refers to. */
    private static final String PID_FILE = "/run/firepit/start.pid";

    static final int GRACE_SECONDS = 60;

    private static final Duration POLL_INTERVAL = Duration.ofMillis(500);
    private static final Set<ErrorCode> FAULTS_OF_THE_COMMAND =
            Set.of(COMMAND_NOT_FOUND, COMMAND_NOT_EXECUTABLE, UNKNOWN_USER, INVALID_REQUEST, PERMISSION_DENIED);

    private final BuildVm vm;
    private final Guest guest;
    private final StartCommand command;
    private final CommandDefaults defaults;
    private OptionalInt pid = OptionalInt.empty();

    /** {@code placeholders} are the variables of the secrets that the machine's gateway will fill in. */
    public StartRun(Machine machine, StartCommand command, CommandDefaults defaults, Map<String, String> placeholders) {
        this.vm = new BuildVm(machine, placeholders);
        this.guest = machine.guest();
        this.command = command;
        this.defaults = defaults;
    }

    /** Finds the start command of the guest's current boot, whether it still runs or not. */
    public static ProcessInfo find(Guest guest) {
        return guest.files()
                .readText(CommandDefaults.ROOT, PID_FILE)
                .filter(text -> text.matches("[1-9]\\d{0,6}\n"))
                .map(text -> guest.processes().get(Integer.parseInt(text.strip())))
                .orElseThrow(() -> new FirepitException(
                        PROCESS_NOT_FOUND,
                        "the sandbox has run no start command since it booted, or is from an earlier version; a"
                                + " service of systemd logs to journalctl instead"));
    }

    /**
     * Boots systemd if that is asked for, and starts the command in the background, where the agent keeps its output
     * and its exit status. Neither step waits for the network.
     */
    public void launch() {
        if (command.systemd()) {
            try {
                GuestSystemd.start(guest);
            } catch (FirepitException e) {
                throw explain("systemd", e);
            }
        }
        if (command.start() == null && !command.usesDefault()) {
            return;
        }
        // Like an ordinary unit, it waits until systemd has mounted and cleaned what it does at a boot.
        awaitSystemd(GuestSystemd.BASIC);
        int started = explained("the start command", () -> {
            ProcessSpec spec = specOf(command.start(), command.service().argv(), Optional.empty());
            return guest.processes().start(spec, Optional.empty()).pid();
        });
        pid = OptionalInt.of(started);
        guest.files().writeText(CommandDefaults.ROOT, PID_FILE, started + "\n");
    }

    /** Repeats the ready check until it succeeds. Meanwhile {@code output} takes each line that the command prints. */
    public void awaitReady(Consumer<String> output) {
        var printed = new OutputLines(output);
        var exit = new CompletableFuture<ProcessEvent.Exit>();
        try (var reader = new Undo()) {
            pid.ifPresent(started -> {
                ProcessOutput events = reader.add(guest.processes().observe(started), ProcessOutput::close);
                Thread.startVirtualThread(() -> follow(events, printed, exit));
            });
            awaitSystemd(GuestSystemd.BOOTED);
            poll(printed, exit);
        }
    }

    private void awaitSystemd(Set<String> states) {
        Instant deadline = Instant.now().plusSeconds(command.timeoutSeconds());
        var state = new AtomicReference<>("");
        while (command.systemd() && !states.contains(state.get())) {
            if (Instant.now().isAfter(deadline)) {
                throw new FirepitException(
                        BUILD_FAILED,
                        "systemd hadn't booted after %d seconds; its state is '%.40s'"
                                .formatted(command.timeoutSeconds(), state.get()));
            }
            pause();
            var ask = new ProcessSpec(
                    GuestSystemd.ASK_STATE,
                    CommandDefaults.ROOT,
                    Optional.of("/"),
                    Map.of(),
                    false,
                    Optional.empty(),
                    Optional.of(timeUntil(deadline)));
            var _ = explained("systemctl", () -> runCheck(ask, new OutputLines(state::set)));
        }
    }

    private static Duration timeUntil(Instant deadline) {
        return Duration.ofSeconds(
                Math.max(1, Duration.between(Instant.now(), deadline).toSeconds()));
    }

    /** Returns the exit code. The guest enforces the timeout, but can't be trusted to, so the host gives up too. */
    private int runCheck(ProcessSpec spec, OutputLines printed) {
        long seconds = spec.timeout().orElseThrow().toSeconds() + GRACE_SECONDS;
        var timer = new CompletableFuture<Boolean>().completeOnTimeout(true, seconds, TimeUnit.SECONDS);
        try (ProcessOutput output = guest.processes().startUnlisted(spec)) {
            var _ = timer.thenRun(output::close);
            return printed.follow(output).exitCode();
        } finally {
            timer.cancel(false);
        }
    }

    private static void follow(ProcessOutput events, OutputLines printed, CompletableFuture<ProcessEvent.Exit> exit) {
        try {
            exit.complete(printed.follow(events));
        } catch (FirepitException e) {
            // This reader is closed once the command is ready, and the command goes on without it.
        }
    }

    private void poll(OutputLines printed, CompletableFuture<ProcessEvent.Exit> exit) {
        Instant deadline = Instant.now().plusSeconds(command.timeoutSeconds());
        while (true) {
            pause();
            boolean hadExited = exit.isDone();
            Optional<String> unready = check(timeUntil(deadline));
            // A script may leave a daemon behind, but a container ends with its command.
            boolean endedEarly = command.usesDefault() && hadExited && unready.isPresent();
            if (endedEarly || (exit.isDone() && exit.join().exitCode() != 0)) {
                throw new FirepitException(
                        BUILD_FAILED,
                        "the start command exited with status %d%s%s"
                                .formatted(
                                        exit.join().exitCode(),
                                        exit.join().oomKilled() ? ", for lack of memory" : "",
                                        printed.tailForMessage()));
            }
            if (unready.isEmpty()) {
                return;
            }
            if (Instant.now().isAfter(deadline)) {
                throw neverReady(command, unready.get());
            }
        }
    }

    /** Returns nothing if the command is ready, and otherwise an ending for the message that says it isn't. */
    private Optional<String> check(Duration timeout) {
        if (command.shownReady() == null) {
            List<Integer> ports = command.readyPorts();
            return ports.isEmpty() || ports.stream().anyMatch(this::accepts)
                    ? Optional.empty()
                    : Optional.of("; nothing listens on the exposed ports " + ports);
        }
        var printed = new OutputLines(_ -> {});
        int status = explained("the readiness check", () -> {
            ProcessSpec spec = specOf(command.ready(), command.service().healthCheck(), Optional.of(timeout));
            return runCheck(spec, printed);
        });
        return status == 0 ? Optional.empty() : Optional.of(printed.tailForMessage());
    }

    private boolean accepts(int port) {
        try (var _ = guest.connect(port)) {
            return true;
        } catch (FirepitException e) {
            if (e.code() != PORT_CLOSED) {
                throw e;
            }
            return false;
        }
    }

    /** A script runs in a login shell. An image's arguments run as they are, so the image needs no shell. */
    private ProcessSpec specOf(@Nullable String script, List<String> otherwise, Optional<Duration> timeout) {
        return script == null ? vm.spec(otherwise, defaults, timeout) : vm.script(script, defaults, timeout);
    }

    private static int explained(String what, IntSupplier run) {
        try {
            return run.getAsInt();
        } catch (FirepitException e) {
            throw explain(what, e);
        }
    }

    private static FirepitException explain(String what, FirepitException failure) {
        return FAULTS_OF_THE_COMMAND.contains(failure.code())
                ? new FirepitException(BUILD_FAILED, what + " couldn't run: " + failure.getMessage(), failure)
                : failure;
    }

    static FirepitException neverReady(StartCommand command, String ending) {
        return new FirepitException(
                BUILD_FAILED,
                "the readiness check still failed after %d seconds%s".formatted(command.timeoutSeconds(), ending));
    }

    private static void pause() {
        try {
            Thread.sleep(POLL_INTERVAL);
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }
}
