/**
 * Who may call, and how much they may take: tenants, keys, quotas, the queue of starts and the audit log. It touches the
 * operator's key file in the data folder.
 */
@NullMarked
package dev.firepit.tenant;

import org.jspecify.annotations.NullMarked;
