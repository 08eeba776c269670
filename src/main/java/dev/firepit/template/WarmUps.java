package dev.firepit.template;

import static dev.firepit.error.ErrorCode.BUILD_FAILED;
import static dev.firepit.error.ErrorCode.COMMAND_NOT_EXECUTABLE;
import static dev.firepit.error.ErrorCode.COMMAND_NOT_FOUND;

import dev.firepit.error.FirepitException;
import dev.firepit.guest.ProcessEvent;
import dev.firepit.guest.ProcessOutput;
import dev.firepit.guest.ProcessSpec;
import dev.firepit.machine.Captures;
import dev.firepit.machine.DiskTrim;
import dev.firepit.machine.Machine;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Boots a template, runs its start command until it is ready, and captures it. */
@Singleton
final class WarmUps {
    /** Raise it when a change here should remake the snapshots that exist. */
    static final int VERSION = 1;

    private static final Duration STEP_DEADLINE = Duration.ofMinutes(3);
    private static final Duration READY_PAUSE = Duration.ofMillis(500);

    /** What this reads is in the snapshot's page cache, where every sandbox shares it. */
    private static final String REHEARSAL = "python3 -c 'import json, os, re'; sudo -n true; ls | cat";

    private final Workshops workshops;
    private final Furnishing furnishing;
    private final Captures captures;

    WarmUps(Workshops workshops, Furnishing furnishing, Captures captures) {
        this.workshops = workshops;
        this.furnishing = furnishing;
        this.captures = captures;
    }

    Snapshot make(Path disk, Template template, Size size, Audience audience) {
        Defaults defaults = template.blueprint().defaults();
        Startup startup = template.blueprint().startup();
        try (Workshop workshop = workshops.boot(template.tenant(), disk, size, startup.network(), audience)) {
            furnishing.apply(workshop.files(), defaults);
            rehearse(workshop, defaults);
            if (!startup.isEmpty()) {
                start(workshop, defaults, startup, audience);
            }
            Machine machine = workshop.machine();
            machine.guest().sync(STEP_DEADLINE);
            DiskTrim.beforeCapture(machine);
            machine.guest().disconnect();
            return captures.capture(machine, true);
        }
    }

    private static void rehearse(Workshop workshop, Defaults defaults) {
        try {
            workshop.run(script(workshop, defaults, REHEARSAL, Optional.of(STEP_DEADLINE)), new Transcript(_ -> {}));
        } catch (FirepitException e) {
            // An image may have no shell. But with a user or a folder that it lacks, no command could run.
            if (e.code() != COMMAND_NOT_FOUND && e.code() != COMMAND_NOT_EXECUTABLE) {
                throw e;
            }
        }
    }

    private static void start(Workshop workshop, Defaults defaults, Startup startup, Audience audience) {
        var started = new Transcript(audience.output());
        var exit = new CompletableFuture<ProcessEvent.Exit>();
        if (startup.start() != null) {
            ProcessSpec spec = script(workshop, defaults, startup.start(), Optional.empty());
            ProcessOutput output = workshop.machine().guest().processes().startAttached(spec, Optional.empty());
            Thread.startVirtualThread(() -> {
                try (output) {
                    exit.complete(started.follow(output));
                } catch (FirepitException e) {
                    // The capture cuts this reader off, and the command goes on without it.
                }
            });
        }
        Instant deadline = Instant.now().plusSeconds(startup.timeoutSeconds());
        while (true) {
            pause();
            var checked = new Transcript(_ -> {});
            Duration left = Duration.ofSeconds(
                    Math.max(1, Duration.between(Instant.now(), deadline).toSeconds()));
            boolean ready = startup.ready() == null
                    || workshop.run(script(workshop, defaults, startup.ready(), Optional.of(left)), checked)
                                    .exitCode()
                            == 0;
            if (exit.isDone() && exit.join().exitCode() != 0) {
                throw new FirepitException(
                        BUILD_FAILED,
                        "the start command exited with status %d%s"
                                .formatted(exit.join().exitCode(), started.ending()));
            }
            if (ready) {
                return;
            }
            if (Instant.now().isAfter(deadline)) {
                throw new FirepitException(
                        BUILD_FAILED,
                        "the readiness check still failed after %d seconds%s"
                                .formatted(startup.timeoutSeconds(), checked.ending()));
            }
        }
    }

    private static ProcessSpec script(Workshop workshop, Defaults defaults, String text, Optional<Duration> timeout) {
        return workshop.spec(List.of(defaults.shell(workshop.files()), "-l", "-c", "--", text), defaults, timeout);
    }

    private static void pause() {
        try {
            Thread.sleep(READY_PAUSE);
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }
}
