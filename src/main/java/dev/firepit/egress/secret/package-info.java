/**
 * What the catalog holds encrypted: users' secrets and the installation's CA. The master key stays outside the
 * catalog.
 */
@NullMarked
package dev.firepit.egress.secret;

import org.jspecify.annotations.NullMarked;
