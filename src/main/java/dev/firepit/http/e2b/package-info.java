/**
 * Speaks to E2B's clients: its control plane, and the Connect protocol of its in-guest agent, which ends here on the
 * host. It translates to the services that the native API uses, and keeps no rule of its own.
 */
@NullMarked
package dev.firepit.http.e2b;

import org.jspecify.annotations.NullMarked;
