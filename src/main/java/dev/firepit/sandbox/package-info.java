/**
 * Sandboxes and their lifecycle. This package alone changes a sandbox's state, one operation at a time for each, and
 * keeps the catalog and the host's VMs in step.
 */
@NullMarked
package dev.firepit.sandbox;

import org.jspecify.annotations.NullMarked;
