/**
 * Decides what a sandbox may reach, from its own policy and the operator's limits, and logs each decision.
 * {@link PolicyEvaluator} makes the decisions. This package reads settings, secrets and the catalog, and leaves all
 * traffic to the gateway.
 */
@NullMarked
package dev.firepit.egress.policy;

import org.jspecify.annotations.NullMarked;
