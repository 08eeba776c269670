package dev.firepit.build;

import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.template.Defaults;
import dev.firepit.template.Startup;
import dev.firepit.vmm.Size;

/** A disk with what is known of it, for a stage to begin from. Whoever has it closes its pin. */
record Foundation(SnapshotKeeper.Pin disk, Defaults defaults, Size size, Startup startup) {}
