/**
 * What the benchmark and {@code doctor --full} share to run a server of their own beside a live one: its settings, and
 * an HTTPS server on loopback for its gateway. Nothing here may reach the live server's data, its fleet or a network.
 */
@NullMarked
package dev.firepit.app.scratch;

import org.jspecify.annotations.NullMarked;
