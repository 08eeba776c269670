/**
 * Gives access to the host's own resources: files, processes, namespaces, cgroups and mounts. All native calls and all
 * short host commands go through this package. It knows nothing of sandboxes.
 */
@NullMarked
package dev.firepit.base.host;

import org.jspecify.annotations.NullMarked;
