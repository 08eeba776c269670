/**
 * Templates: names with movable tags over immutable builds, and for each build and size a snapshot of a booted, warmed
 * guest, made on first use. These are the only VMs that a create ever boots.
 */
@NullMarked
package dev.firepit.sandbox.template;

import org.jspecify.annotations.NullMarked;
