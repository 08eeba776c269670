/**
 * The commands that create, list, change and delete sandboxes, and that reach their ports. They use the HTTP API, and
 * {@code forward} also listens on this machine's loopback address.
 */
@NullMarked
package dev.firepit.app.cli.sandbox;

import org.jspecify.annotations.NullMarked;
