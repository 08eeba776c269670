/**
 * The native HTTP API under {@code /api/v1}, with a subpackage for each feature. It validates requests and translates
 * them into calls of the services. Its records are public, because the command line sends and reads the same ones.
 */
@NullMarked
package dev.firepit.http.api;

import org.jspecify.annotations.NullMarked;
