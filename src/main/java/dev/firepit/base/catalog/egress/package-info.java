/**
 * Holds the tables of secrets, the gateway's certificate authority and the egress log. It touches only the database,
 * and gets secret values and keys already encrypted.
 */
@NullMarked
package dev.firepit.base.catalog.egress;

import org.jspecify.annotations.NullMarked;
