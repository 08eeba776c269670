/**
 * The native routes for tenants, API keys and the audit log. They call the services of {@code tenant}.
 */
@NullMarked
package dev.firepit.http.api.tenant;

import org.jspecify.annotations.NullMarked;
