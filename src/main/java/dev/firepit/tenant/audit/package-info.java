/**
 * The audit log, which records who made each call. It buffers entries in memory, and touches only its own table in the
 * catalog.
 */
@NullMarked
package dev.firepit.tenant.audit;

import org.jspecify.annotations.NullMarked;
