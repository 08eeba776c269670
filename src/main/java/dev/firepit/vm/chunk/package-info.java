/**
 * What backups and the bucket both need to cut sparse files into chunks and put them together again. It touches only
 * the files that it is given, and knows nothing of where chunks are kept.
 */
@NullMarked
package dev.firepit.vm.chunk;

import org.jspecify.annotations.NullMarked;
