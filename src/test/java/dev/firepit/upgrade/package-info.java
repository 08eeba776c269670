/**
 * Stores data with the latest release, and checks that the current sources open it intact. Each {@link UpgradeCase}
 * covers one kind of data, and {@link UpgradeIT} runs them all in the lab.
 */
package dev.firepit.upgrade;
