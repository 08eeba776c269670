/**
 * Checks that the host can run a server, wires the server together, and starts and stops it. Server prepares the host
 * before Quarkus starts, and ServerLifecycle then runs the start-up phases in order. This package may use every layer,
 * and holds none of the product's rules.
 */
@NullMarked
package dev.firepit.app.server;

import org.jspecify.annotations.NullMarked;
