/**
 * Copies a data folder into a folder of backups and back, from a process of its own. It never talks to the server, and
 * of the tables it knows only which snapshots and machines they name.
 */
@NullMarked
package dev.firepit.backup;

import org.jspecify.annotations.NullMarked;
