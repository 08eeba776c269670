/**
 * Holds the tables of template builds, tags, cached build steps and template snapshots. It touches only the database.
 */
@NullMarked
package dev.firepit.base.catalog.template;

import org.jspecify.annotations.NullMarked;
