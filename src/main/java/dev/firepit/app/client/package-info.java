/**
 * A client of the native HTTP API, for the command line and the benchmark. It sends and reads the API's own records,
 * skips the fields that it doesn't know, and keeps each reply's JSON for {@code --json}. It touches only the server's
 * port and runs without Quarkus, so each record that it handles must be registered for reflection.
 */
@NullMarked
package dev.firepit.app.client;

import org.jspecify.annotations.NullMarked;
