/**
 * Defines the one exception that users see, its stable error codes, the limits on waits, and the undo stack that cleans
 * up after a failure. It does no I/O and depends on no other package.
 */
@NullMarked
package dev.firepit.base.error;

import org.jspecify.annotations.NullMarked;
