/**
 * Takes, finds, keeps and deletes checkpoints for the APIs, and provides their disk images for diffs. It has {@code
 * lifecycle} capture the sandbox, and never changes a sandbox's state.
 */
@NullMarked
package dev.firepit.sandbox.checkpoint;

import org.jspecify.annotations.NullMarked;
