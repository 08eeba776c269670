/**
 * The root of the command line, with a subpackage for each group of commands. Client commands use only the HTTP API,
 * and don't start Quarkus. The few commands that manage this host call the server package.
 */
@NullMarked
package dev.firepit.app.cli;

import org.jspecify.annotations.NullMarked;
