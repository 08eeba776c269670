/**
 * A client of the native HTTP API, for the command line and the benchmark. It touches only the server's port, and
 * reads JSON as trees, so that nothing needs reflection in the native binary.
 */
@NullMarked
package dev.firepit.app.client;

import org.jspecify.annotations.NullMarked;
