/**
 * Works on a catalog as a whole: checks its format, upgrades it so that the upgrade can be undone, reads it for a
 * backup, and copies it into a fleet's. It touches the database and the catalog's files in the data folder.
 */
@NullMarked
package dev.firepit.base.catalog.maintenance;

import org.jspecify.annotations.NullMarked;
