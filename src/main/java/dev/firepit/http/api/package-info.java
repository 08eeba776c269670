/**
 * The native HTTP API under {@code /api/v1}. It checks requests and translates them into calls of {@code sandbox} and
 * {@code guest}; it has no lifecycle logic, no SQL and no host commands.
 */
@NullMarked
package dev.firepit.http.api;

import org.jspecify.annotations.NullMarked;
