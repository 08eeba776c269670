/**
 * The benchmark, which measures real operations and compares them with the bare VMM. It runs its own server on a
 * scratch data folder, so it touches nothing of a live server.
 */
@NullMarked
package dev.firepit.app.bench;

import org.jspecify.annotations.NullMarked;
