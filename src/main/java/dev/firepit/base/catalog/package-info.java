/**
 * Stores Firepit's records in SQLite or in a fleet's PostgreSQL, and with its subpackages holds all SQL and migrations.
 * Rows are plain records, and the services decide what they mean. It touches only the database.
 */
@NullMarked
package dev.firepit.base.catalog;

import org.jspecify.annotations.NullMarked;
