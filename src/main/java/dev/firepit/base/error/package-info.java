/**
 * The one exception that users see, with its stable codes, and the undo stack that cleans up after it. It touches
 * nothing.
 */
@NullMarked
package dev.firepit.base.error;

import org.jspecify.annotations.NullMarked;
