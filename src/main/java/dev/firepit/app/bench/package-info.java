/**
 * Measures real operations beside the bare VMM. It runs its own server on a scratch data folder, so it touches
 * nothing of a live one.
 */
@NullMarked
package dev.firepit.app.bench;

import org.jspecify.annotations.NullMarked;
