/**
 * Keeps track of the requests that wait for a person's approval, and records how each wait ends. The gateway holds the
 * requests themselves. This package writes to the catalog, and touches no traffic.
 */
@NullMarked
package dev.firepit.egress.approval;

import org.jspecify.annotations.NullMarked;
