/**
 * The native routes for sandboxes, their lifecycle and their checkpoints. They call the services of {@code sandbox},
 * and change no state themselves.
 */
@NullMarked
package dev.firepit.http.api.sandbox;

import org.jspecify.annotations.NullMarked;
