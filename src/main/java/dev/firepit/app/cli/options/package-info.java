/**
 * The options and arguments that several commands share. They check what the user typed and turn it into the HTTP API's
 * requests.
 */
@NullMarked
package dev.firepit.app.cli.options;

import org.jspecify.annotations.NullMarked;
