/**
 * The commands that take, list, compare and restore checkpoints, and that fork sandboxes. They use only the HTTP API.
 */
@NullMarked
package dev.firepit.app.cli.checkpoint;

import org.jspecify.annotations.NullMarked;
