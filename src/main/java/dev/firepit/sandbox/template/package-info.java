/**
 * Keeps templates, which are names with movable tags that point to immutable builds. For each build and size it makes,
 * on first use, a snapshot of a booted guest, and these are the only VMs that a create ever boots. It touches the
 * catalog, snapshots and its own VMs, but no sandbox.
 */
@NullMarked
package dev.firepit.sandbox.template;

import org.jspecify.annotations.NullMarked;
