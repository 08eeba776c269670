/**
 * The values that the sandbox packages share: a sandbox, a checkpoint, their requests and policies, and the rules for
 * expiry. Nothing here touches a VM or changes a sandbox's state; {@code lifecycle} does that.
 */
@NullMarked
package dev.firepit.sandbox;

import org.jspecify.annotations.NullMarked;
