/**
 * Volumes: named folders of a tenant, which outlive sandboxes. It knows nothing of sandboxes. Guests may change a
 * volume's files at any moment, so those are touched only through {@link dev.firepit.base.host.ConfinedFile}.
 */
@NullMarked
package dev.firepit.volume;

import org.jspecify.annotations.NullMarked;
