/**
 * Lists what changed on a sandbox's disk between two points in time. A temporary VM reads both disks, because the
 * host's kernel must not mount them and a sandbox can't be trusted to describe itself.
 */
@NullMarked
package dev.firepit.sandbox.diff;

import org.jspecify.annotations.NullMarked;
