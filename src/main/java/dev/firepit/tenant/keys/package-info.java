/**
 * Creates, finds and revokes API keys. It stores only their digests in the catalog, and keeps the operator's key in a
 * file in the data folder.
 */
@NullMarked
package dev.firepit.tenant.keys;

import org.jspecify.annotations.NullMarked;
