/** The commands that create, copy, list and delete volumes. They only call the native API. */
@NullMarked
package dev.firepit.app.cli.volume;

import org.jspecify.annotations.NullMarked;
