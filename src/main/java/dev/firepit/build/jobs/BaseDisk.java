package dev.firepit.build.jobs;

import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.DockerfileSettings;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.VmSize;

/** The disk that a stage starts from or ends with, and the settings that go with it. The holder must close its pin. */
record BaseDisk(
        SnapshotPins.Pin disk,
        CommandDefaults defaults,
        VmSize size,
        StartCommand startCommand,
        DockerfileSettings settings) {}
