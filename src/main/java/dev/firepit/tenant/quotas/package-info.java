/**
 * Limits what each tenant may use: sandboxes, vCPUs, memory, storage, requests and concurrent VM starts. It reads the
 * catalog and measures files in the store. It only admits or refuses, and never changes a sandbox.
 */
@NullMarked
package dev.firepit.tenant.quotas;

import org.jspecify.annotations.NullMarked;
