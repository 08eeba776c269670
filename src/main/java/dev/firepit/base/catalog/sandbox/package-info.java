/**
 * The tables of sandboxes, checkpoints and events. {@code Transition} is the table of a sandbox's state machine, and
 * {@code SandboxStatusWriter} commits every change of status. This package touches only the catalog.
 */
@NullMarked
package dev.firepit.base.catalog.sandbox;

import org.jspecify.annotations.NullMarked;
