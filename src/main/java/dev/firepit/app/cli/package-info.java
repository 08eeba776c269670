/**
 * The command line. Client commands speak only the HTTP API; the few that manage this host call the server package.
 */
@NullMarked
package dev.firepit.app.cli;

import org.jspecify.annotations.NullMarked;
