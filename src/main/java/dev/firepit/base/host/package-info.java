/**
 * The host's own resources: processes, namespaces, cgroups, mounts and probes. All native calls and all host
 * commands go through here. It knows nothing of sandboxes.
 */
@NullMarked
package dev.firepit.base.host;

import org.jspecify.annotations.NullMarked;
