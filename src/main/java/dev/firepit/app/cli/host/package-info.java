/**
 * The commands that set up, run, check, back up and stop this host, and that manage a fleet's hosts. Unlike other
 * commands, they may call the server's packages directly and change the data folder.
 */
@NullMarked
package dev.firepit.app.cli.host;

import org.jspecify.annotations.NullMarked;
