/**
 * Records the commands, cells and file changes that clients ask of a sandbox. It writes them to the catalog in the
 * background, and changes no sandbox's state.
 */
@NullMarked
package dev.firepit.sandbox.recording;

import org.jspecify.annotations.NullMarked;
