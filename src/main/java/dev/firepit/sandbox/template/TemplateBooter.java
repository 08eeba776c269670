package dev.firepit.sandbox.template;

import static dev.firepit.base.error.ErrorCode.COMMAND_NOT_EXECUTABLE;
import static dev.firepit.base.error.ErrorCode.COMMAND_NOT_FOUND;

import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.vm.machine.DiskTrim;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.machine.PlatformResolver;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.vmm.VmSize;
import dev.firepit.vm.vmm.qemu.Qemu;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Boots a template and captures it: after its start command if that runs once, and otherwise before. */
@Singleton
final class TemplateBooter {
    /** Part of the key of template snapshots. Raise it when a change here should make the existing ones obsolete. */
    static final int VERSION = 2;

    private static final Duration STEP_DEADLINE = Duration.ofMinutes(3);

    /** The files that this reads end up in the snapshot's page cache, which all of its sandboxes share. */
    private static final String WARM_UP_SCRIPT = "python3 -c 'import json, os, re'; sudo -n true; ls | cat";

    private final BuildVmFactory buildVms;
    private final GuestSetup guestSetup;
    private final StartCommandRunner startCommands;
    private final MachineCapturer captures;
    private final PlatformResolver platforms;

    TemplateBooter(
            BuildVmFactory buildVms,
            GuestSetup guestSetup,
            StartCommandRunner startCommands,
            MachineCapturer captures,
            PlatformResolver platforms) {
        this.platforms = platforms;
        this.startCommands = startCommands;
        this.buildVms = buildVms;
        this.guestSetup = guestSetup;
        this.captures = captures;
    }

    Snapshot make(Path disk, Template template, VmSize size, BuildListener listener) {
        CommandDefaults defaults = template.spec().defaults();
        StartCommand command = template.spec().startup();
        try (BuildVm vm = buildVms.boot(template.tenant(), disk, size, NetworkPolicy.NOTHING, listener)) {
            guestSetup.apply(vm.files(), defaults);
            warmPageCache(vm, defaults);
            Machine machine = vm.machine();
            // This loads the modules for NFS once, so that no create has to. Under emulation it adds a third to a boot.
            if (template.isBuiltIn() || !platforms.current().vmm().equals(Qemu.NAME)) {
                machine.guest().setVolumes(List.of(), false);
            }
            if (!command.isEmpty() && !command.runsPerSandbox()) {
                startCommands.run(machine, template, listener);
            }
            machine.guest().sync(STEP_DEADLINE);
            DiskTrim.beforeCapture(machine);
            machine.guest().disconnect();
            return captures.capture(machine, true);
        }
    }

    private static void warmPageCache(BuildVm vm, CommandDefaults defaults) {
        try {
            vm.run(vm.script(WARM_UP_SCRIPT, defaults, Optional.of(STEP_DEADLINE)), new OutputLines(_ -> {}));
        } catch (FirepitException e) {
            // An image may have no shell, which is fine. A missing user or folder would fail every command, so it fails
            // the build.
            if (e.code() != COMMAND_NOT_FOUND && e.code() != COMMAND_NOT_EXECUTABLE) {
                throw e;
            }
        }
    }
}
