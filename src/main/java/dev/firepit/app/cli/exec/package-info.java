/**
 * The {@code run}, {@code exec} and {@code shell} commands. They connect this process's streams, signals and terminal
 * to a process in a sandbox, through the HTTP API.
 */
@NullMarked
package dev.firepit.app.cli.exec;

import org.jspecify.annotations.NullMarked;
