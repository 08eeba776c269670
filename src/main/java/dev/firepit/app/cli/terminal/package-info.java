/**
 * Output, tables, signals and exit statuses, which all commands share. It touches this process's standard streams and
 * signal handlers, and makes no call to a server.
 */
@NullMarked
package dev.firepit.app.cli.terminal;

import org.jspecify.annotations.NullMarked;
