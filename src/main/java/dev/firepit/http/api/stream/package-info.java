/**
 * Sends the native API's streams, as lines of JSON or over a WebSocket. It knows only the events that all streams
 * share, and each feature adds its own.
 */
@NullMarked
package dev.firepit.http.api.stream;

import org.jspecify.annotations.NullMarked;
