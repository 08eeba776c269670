/**
 * Holds the tables of tenants, API keys and the audit log, and the queries of what each tenant uses. It touches only
 * the database.
 */
@NullMarked
package dev.firepit.base.catalog.tenant;

import org.jspecify.annotations.NullMarked;
