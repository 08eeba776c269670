/**
 * Sparse files as compressed chunks that are named by their content, and back. It knows nothing of backups or of the
 * data folder, and only {@link dev.firepit.backup.chunk.ChunkFolder} knows where chunks are kept.
 */
@NullMarked
package dev.firepit.backup.chunk;

import org.jspecify.annotations.NullMarked;
