/**
 * Runs microVMs: their VMMs, networks, images and snapshots, and the agent inside each guest. It uses only {@code
 * base}, and knows nothing of sandboxes or tenants.
 */
@NullMarked
package dev.firepit.vm;

import org.jspecify.annotations.NullMarked;
