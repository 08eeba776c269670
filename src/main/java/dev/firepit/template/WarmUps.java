package dev.firepit.template;

import static dev.firepit.error.ErrorCode.COMMAND_NOT_EXECUTABLE;
import static dev.firepit.error.ErrorCode.COMMAND_NOT_FOUND;

import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.FirepitException;
import dev.firepit.machine.Captures;
import dev.firepit.machine.DiskTrim;
import dev.firepit.machine.Machine;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** Boots a template and captures it: after its start command if that runs once, and otherwise before. */
@Singleton
final class WarmUps {
    /** Raise it when a change here should remake the snapshots that exist. */
    static final int VERSION = 1;

    private static final Duration STEP_DEADLINE = Duration.ofMinutes(3);

    /** What this reads is in the snapshot's page cache, where every sandbox shares it. */
    private static final String REHEARSAL = "python3 -c 'import json, os, re'; sudo -n true; ls | cat";

    private final Workshops workshops;
    private final Furnishing furnishing;
    private final StartCommands startCommands;
    private final Captures captures;

    WarmUps(Workshops workshops, Furnishing furnishing, StartCommands startCommands, Captures captures) {
        this.startCommands = startCommands;
        this.workshops = workshops;
        this.furnishing = furnishing;
        this.captures = captures;
    }

    Snapshot make(Path disk, Template template, Size size, Audience audience) {
        Defaults defaults = template.blueprint().defaults();
        Startup startup = template.blueprint().startup();
        try (Workshop workshop = workshops.boot(template.tenant(), disk, size, NetworkPolicy.NOTHING, audience)) {
            furnishing.apply(workshop.files(), defaults);
            rehearse(workshop, defaults);
            Machine machine = workshop.machine();
            if (!startup.isEmpty() && !startup.runsPerSandbox()) {
                startCommands.run(machine, template, audience);
            }
            machine.guest().sync(STEP_DEADLINE);
            DiskTrim.beforeCapture(machine);
            machine.guest().disconnect();
            return captures.capture(machine, true);
        }
    }

    private static void rehearse(Workshop workshop, Defaults defaults) {
        try {
            workshop.run(workshop.script(REHEARSAL, defaults, Optional.of(STEP_DEADLINE)), new Transcript(_ -> {}));
        } catch (FirepitException e) {
            // An image may have no shell. But with a user or a folder that it lacks, no command could run.
            if (e.code() != COMMAND_NOT_FOUND && e.code() != COMMAND_NOT_EXECUTABLE) {
                throw e;
            }
        }
    }
}
