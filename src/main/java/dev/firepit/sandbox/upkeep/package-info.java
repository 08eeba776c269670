/**
 * The background work on sandboxes: expiry, idle policies, rolling checkpoints, disk trims, metrics, and pauses when
 * disk or memory runs short. It decides when something is due, and calls {@code lifecycle} for every change of state.
 */
@NullMarked
package dev.firepit.sandbox.upkeep;

import org.jspecify.annotations.NullMarked;
