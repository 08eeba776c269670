/**
 * Templates: a snapshot of a booted, warmed guest for each name and size, made on first use. These are the only VMs
 * that a create ever boots.
 */
@NullMarked
package dev.firepit.template;

import org.jspecify.annotations.NullMarked;
