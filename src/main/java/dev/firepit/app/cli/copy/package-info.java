/**
 * The {@code cp} command, which copies files between this machine and a sandbox. It uses the HTTP API and the user's
 * own files, and trusts nothing that a guest sends.
 */
@NullMarked
package dev.firepit.app.cli.copy;

import org.jspecify.annotations.NullMarked;
