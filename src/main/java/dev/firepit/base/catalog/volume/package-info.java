/** Holds the tables of volumes. It touches only the database, and none of a volume's files. */
@NullMarked
package dev.firepit.base.catalog.volume;

import org.jspecify.annotations.NullMarked;
