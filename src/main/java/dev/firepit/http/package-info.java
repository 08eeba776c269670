/**
 * Every request to the server's port enters here, through {@link dev.firepit.http.RequestFilter}, and goes on to the
 * subpackage of its protocol. Protocols translate requests into calls of the services below them. They hold no
 * lifecycle rule, run no SQL and start no host program.
 */
@NullMarked
package dev.firepit.http;

import org.jspecify.annotations.NullMarked;
