/**
 * The API of envd, E2B's in-guest agent: processes, files and watches over the Connect protocol. It is served on the
 * host, and reaches a guest only through Firepit's own agent.
 */
@NullMarked
package dev.firepit.http.e2b.envd;

import org.jspecify.annotations.NullMarked;
