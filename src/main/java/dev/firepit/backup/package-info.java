/**
 * Copies a data folder into a folder of backups, and restores it from there. It runs in its own process and never talks
 * to the server. From the catalog it reads only which snapshots and machines exist.
 */
@NullMarked
package dev.firepit.backup;

import org.jspecify.annotations.NullMarked;
