/**
 * The tables, their migrations and all SQL. Rows are plain records; what they mean is for the services to say.
 */
@NullMarked
package dev.firepit.base.catalog;

import org.jspecify.annotations.NullMarked;
