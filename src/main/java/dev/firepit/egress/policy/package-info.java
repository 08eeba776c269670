/**
 * What a sandbox may reach: its policy, the operator's limits, the decision on each attempt, and the log of those. It
 * moves no bytes; the gateway does.
 */
@NullMarked
package dev.firepit.egress.policy;

import org.jspecify.annotations.NullMarked;
