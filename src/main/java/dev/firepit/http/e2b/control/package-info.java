/**
 * E2B's control plane for sandboxes, snapshots, templates and secrets, as Quarkus REST resources. It calls the same
 * services as the native API, and is left out of the OpenAPI document.
 */
@NullMarked
package dev.firepit.http.e2b.control;

import org.jspecify.annotations.NullMarked;
