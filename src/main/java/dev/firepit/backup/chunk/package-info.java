/**
 * Stores sparse files as compressed, content-addressed chunks in a folder, and rebuilds them. It knows nothing of
 * manifests or of the data folder, and only {@link dev.firepit.backup.chunk.ChunkFolder} knows where chunks are kept.
 */
@NullMarked
package dev.firepit.backup.chunk;

import org.jspecify.annotations.NullMarked;
