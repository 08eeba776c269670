/** Mounts the btrfs filesystem that holds disks and snapshots, grows it, and accounts for its space. */
@NullMarked
package dev.firepit.base.store;

import org.jspecify.annotations.NullMarked;
