/**
 * Holds what every other layer builds on: errors, settings, the host's resources, the catalog, telemetry and the
 * language of network rules. It uses no other layer.
 */
@NullMarked
package dev.firepit.base;

import org.jspecify.annotations.NullMarked;
