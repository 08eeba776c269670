/**
 * Keeps warm pools of VMs that are restored ahead of a create and left paused. A pooled VM has run no sandbox's
 * commands, is handed out once, and never returns to its pool. This package touches templates and machines, but no
 * sandbox's state.
 */
@NullMarked
package dev.firepit.sandbox.pool;

import org.jspecify.annotations.NullMarked;
