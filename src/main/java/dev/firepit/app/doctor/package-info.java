/**
 * {@code firepit doctor --full}, which takes a host through the product and reports the result. It starts a server of
 * its own on a scratch folder, and uses only that server's HTTP API.
 */
@NullMarked
package dev.firepit.app.doctor;

import org.jspecify.annotations.NullMarked;
