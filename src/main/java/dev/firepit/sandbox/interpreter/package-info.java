/**
 * Runs cells of code in a sandbox's kernels. It speaks to the service of {@code image/interpreter} through the
 * agent, trusts none of its bytes, and keeps no state on the host.
 */
@NullMarked
package dev.firepit.sandbox.interpreter;

import org.jspecify.annotations.NullMarked;
