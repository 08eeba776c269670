/**
 * Tenants, and the values that say who is calling and what they may do: keys, scopes and quotas. This package touches
 * only the catalog. Its subpackages manage keys, enforce quotas and keep the audit log.
 */
@NullMarked
package dev.firepit.tenant;

import org.jspecify.annotations.NullMarked;
