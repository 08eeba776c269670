/**
 * Warm pools: VMs restored ahead of the request and kept paused. A pooled VM has run nothing, is handed out once,
 * and never comes back.
 */
@NullMarked
package dev.firepit.sandbox.pool;

import org.jspecify.annotations.NullMarked;
