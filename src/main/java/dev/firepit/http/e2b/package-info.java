/**
 * E2B's protocols, with a subpackage for each. This package holds the JSON and query handling that they share. All of
 * them translate to the services that the native API uses, and hold no rule of their own.
 */
@NullMarked
package dev.firepit.http.e2b;

import org.jspecify.annotations.NullMarked;
