/**
 * Forwards a request to the host of a fleet where it belongs, over mutual TLS on that host's one port. It only relays
 * bytes: the host that serves a request checks its credentials, counts it and audits it.
 */
@NullMarked
package dev.firepit.http.peer;

import org.jspecify.annotations.NullMarked;
