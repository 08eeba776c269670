/**
 * The native routes for commands, terminals and TCP ports, including their WebSockets. They reach a guest only through
 * its agent.
 */
@NullMarked
package dev.firepit.http.api.process;

import org.jspecify.annotations.NullMarked;
