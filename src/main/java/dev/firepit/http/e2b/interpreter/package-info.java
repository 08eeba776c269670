/**
 * The API of E2B's code interpreter. It calls a sandbox's interpreter, and hands the request to {@code ingress} if the
 * sandbox has none.
 */
@NullMarked
package dev.firepit.http.e2b.interpreter;

import org.jspecify.annotations.NullMarked;
