/**
 * Keeps a fleet's snapshots in S3 as compressed and encrypted chunks. It uploads and fetches them, deletes unreferenced
 * ones from the bucket, and evicts local copies. It touches the bucket, the catalog and the store's files, but no VM.
 */
@NullMarked
package dev.firepit.fleet.storage;

import org.jspecify.annotations.NullMarked;
