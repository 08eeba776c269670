/** Counts tenants' traffic, and adds up what they have used, for billing. It only reads the other records of usage. */
@NullMarked
package dev.firepit.tenant.usage;

import org.jspecify.annotations.NullMarked;
