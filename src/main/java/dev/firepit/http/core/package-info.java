/**
 * What the doors share of the HTTP server: a request for blocking code, and how one names a sandbox's port. It knows no
 * route and no error format.
 */
@NullMarked
package dev.firepit.http.core;

import org.jspecify.annotations.NullMarked;
