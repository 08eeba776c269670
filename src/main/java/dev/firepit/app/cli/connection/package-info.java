/**
 * Finds the server and the API key for a client command, and reconnects after an outage. It may read the data folder,
 * and start a local server in the background.
 */
@NullMarked
package dev.firepit.app.cli.connection;

import org.jspecify.annotations.NullMarked;
