/**
 * Users' secrets, the installation's CA, and the tokens that derive from the master key. Secrets and the CA's key are
 * stored in the catalog, sealed (encrypted and authenticated) by {@link Vault}. The master key is a file outside the
 * catalog.
 */
@NullMarked
package dev.firepit.egress.secret;

import org.jspecify.annotations.NullMarked;
