package dev.firepit.build.jobs;

import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.VmSize;

/** A disk with what is known of it, for a stage to begin from. Whoever has it closes its pin. */
record BaseDisk(SnapshotPins.Pin disk, CommandDefaults defaults, VmSize size, StartCommand startup) {}
