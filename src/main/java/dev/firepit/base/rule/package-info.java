/**
 * Parses network rules, and matches them against what a guest attempts. It consists of values only, and does no I/O.
 */
@NullMarked
package dev.firepit.base.rule;

import org.jspecify.annotations.NullMarked;
