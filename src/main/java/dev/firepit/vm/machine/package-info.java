/**
 * The two primitives, restore and capture, composed from a VMM, a slot, a guest and snapshots. A machine's folder is
 * the record that it exists, so a later server can adopt or reclaim it. It knows nothing of the catalog.
 */
@NullMarked
package dev.firepit.vm.machine;

import org.jspecify.annotations.NullMarked;
