/**
 * The commands that connect other programs to a server: E2B's clients and MCP clients. They use the HTTP API, and may
 * save CA certificates in the user's configuration folder.
 */
@NullMarked
package dev.firepit.app.cli.integration;

import org.jspecify.annotations.NullMarked;
