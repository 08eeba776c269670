/**
 * A fleet's snapshots in S3, as compressed and encrypted chunks: sending them, fetching them, and deleting what nothing
 * names, there and among this host's copies. It touches the bucket and the store's files, and no VM.
 */
@NullMarked
package dev.firepit.fleet.storage;

import org.jspecify.annotations.NullMarked;
