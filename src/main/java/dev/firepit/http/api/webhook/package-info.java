/** The routes and documents for a tenant's webhooks and their deliveries. */
@NullMarked
package dev.firepit.http.api.webhook;

import org.jspecify.annotations.NullMarked;
