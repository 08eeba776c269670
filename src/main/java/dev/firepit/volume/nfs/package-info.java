/**
 * Serves volumes to guests over NFS 4.1 (RFC 8881), as far as Linux's client uses it. Each VM has a server of its own,
 * which knows only that sandbox's mounts, so nothing that a guest says decides who it is. Files are touched only
 * through {@link dev.firepit.base.host.ConfinedFile}.
 */
@NullMarked
package dev.firepit.volume.nfs;

import org.jspecify.annotations.NullMarked;
