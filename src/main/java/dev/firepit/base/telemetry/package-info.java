/**
 * Provides the server's metrics, its traces, and the request ids in its log. It sends data only to the trace collector
 * that the settings name.
 */
@NullMarked
package dev.firepit.base.telemetry;

import org.jspecify.annotations.NullMarked;
