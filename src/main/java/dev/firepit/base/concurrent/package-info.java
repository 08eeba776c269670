/** Locks, background jobs, rate limits and leases. Nothing here touches the host or knows of sandboxes. */
@NullMarked
package dev.firepit.base.concurrent;

import org.jspecify.annotations.NullMarked;
