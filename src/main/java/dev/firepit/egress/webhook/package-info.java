/**
 * Sends a tenant's events to its webhooks. A delivery is queued in the transaction of its event, and sent under the
 * gateway's guards until the receiver accepts it. Signing secrets are sealed in the catalog.
 */
@NullMarked
package dev.firepit.egress.webhook;

import org.jspecify.annotations.NullMarked;
