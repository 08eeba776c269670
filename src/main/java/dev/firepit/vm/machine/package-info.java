/**
 * Implements the two primitives, restore and capture, from a VMM, a network slot, a guest agent and snapshots. A
 * machine's folder is the record that it exists, so a later server can adopt or reclaim it. This package knows nothing
 * of the catalog.
 */
@NullMarked
package dev.firepit.vm.machine;

import org.jspecify.annotations.NullMarked;
