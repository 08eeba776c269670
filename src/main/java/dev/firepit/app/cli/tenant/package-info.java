/**
 * The commands for tenants, quotas, API keys and the audit log. They use only the HTTP API.
 */
@NullMarked
package dev.firepit.app.cli.tenant;

import org.jspecify.annotations.NullMarked;
