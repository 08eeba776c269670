/**
 * What the protocols share: a request and its response for blocking code, authentication, connection limits and the
 * names of sandboxes' ports. It knows no route, and depends on no protocol.
 */
@NullMarked
package dev.firepit.http.core;

import org.jspecify.annotations.NullMarked;
