/**
 * The Model Context Protocol, at {@code /mcp}: tools with which an agent works in the sandboxes of its own key. No tool
 * takes a network rule or a secret, and no session is kept, so any host of a fleet can answer any message.
 */
@NullMarked
package dev.firepit.http.mcp;

import org.jspecify.annotations.NullMarked;
