/**
 * The language of network rules: what one says, and whether it covers what a guest attempts. It holds values alone,
 * and touches nothing.
 */
@NullMarked
package dev.firepit.base.rule;

import org.jspecify.annotations.NullMarked;
