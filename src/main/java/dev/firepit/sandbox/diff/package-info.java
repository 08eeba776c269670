/**
 * Reads sandboxes' disks from the outside: what changed between two points in time, as a list or as a patch, and the
 * files of a disk that no guest is running. A temporary VM mounts them, because the host's kernel must not and a
 * sandbox can't be trusted to describe itself.
 */
@NullMarked
package dev.firepit.sandbox.diff;

import org.jspecify.annotations.NullMarked;
