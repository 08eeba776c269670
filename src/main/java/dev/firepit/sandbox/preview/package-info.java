/**
 * Finds the ports on which a sandbox listens, and keeps the links that open a private port to a browser. It carries no
 * traffic, which is the job of {@code http.ingress}.
 */
@NullMarked
package dev.firepit.sandbox.preview;

import org.jspecify.annotations.NullMarked;
