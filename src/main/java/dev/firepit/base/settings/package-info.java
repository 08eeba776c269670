/**
 * Defines every setting as a method of a typed group, and reads them from the environment and the settings file. It
 * works without Quarkus, so that client commands start quickly.
 */
@NullMarked
package dev.firepit.base.settings;

import org.jspecify.annotations.NullMarked;
