/**
 * Holds the tables through which a fleet's hosts coordinate: hosts, leases, locks, and the snapshots and chunks in the
 * bucket. It touches only the database, and never the bucket or another host.
 */
@NullMarked
package dev.firepit.base.catalog.fleet;

import org.jspecify.annotations.NullMarked;
