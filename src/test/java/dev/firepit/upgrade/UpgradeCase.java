package dev.firepit.upgrade;

import dev.firepit.lab.Internet;
import dev.firepit.lab.LabServer;

/**
 * Something that a release stores, and what must hold of it after the upgrade. All cases share one data folder, so each
 * uses names of its own. The released server is stopped and not taken down, so its running sandboxes run on.
 */
interface UpgradeCase {
    /** Stores the case's data, using only features of the release. Sandboxes can reach the lab's internet. */
    void store(LabServer released);

    /** Checks the data after the upgrade, and deletes the sandboxes that the case created. */
    void check(LabServer upgraded, Internet internet);
}
