/**
 * What the server tells of itself: meters, traces, and the ids in its log. It sends only to the collector that the
 * settings name.
 */
@NullMarked
package dev.firepit.base.telemetry;

import org.jspecify.annotations.NullMarked;
