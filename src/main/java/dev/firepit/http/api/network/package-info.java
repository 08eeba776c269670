/**
 * The native routes for network policies, the egress log and secrets. They call the services of {@code egress}, and
 * never return a secret's value.
 */
@NullMarked
package dev.firepit.http.api.network;

import org.jspecify.annotations.NullMarked;
