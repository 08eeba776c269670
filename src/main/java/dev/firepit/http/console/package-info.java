/**
 * Serves the web console's files, which are built from {@code src/main/console}. They hold nothing of any tenant, and
 * call the public API.
 */
@NullMarked
package dev.firepit.http.console;

import org.jspecify.annotations.NullMarked;
