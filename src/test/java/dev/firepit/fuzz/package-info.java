/**
 * Feeds the project's own parsers hostile bytes, from seeded generators or from Jazzer. Each parser's {@link
 * dev.firepit.fuzz.FuzzTarget} lives in that parser's package. Nothing here starts a VM or leaves loopback.
 */
package dev.firepit.fuzz;
