/**
 * Puts the server together, starts it and stops it, and checks that the host can run it. It holds no rules of the
 * product.
 */
@NullMarked
package dev.firepit.app.server;

import org.jspecify.annotations.NullMarked;
