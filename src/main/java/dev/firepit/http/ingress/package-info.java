/**
 * Serves the HTTP and WebSocket servers that run inside sandboxes, on the server's own port. It reaches them through
 * the agent, so a guest needs no route in.
 */
@NullMarked
package dev.firepit.http.ingress;

import org.jspecify.annotations.NullMarked;
