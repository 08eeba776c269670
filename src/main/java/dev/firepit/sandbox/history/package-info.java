/**
 * Reads a sandbox's history, which merges its recorded lines with its egress log, and deletes the lines that are too
 * old or too many. It changes no sandbox's state.
 */
@NullMarked
package dev.firepit.sandbox.history;

import org.jspecify.annotations.NullMarked;
