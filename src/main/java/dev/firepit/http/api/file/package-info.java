/**
 * The native routes for a sandbox's files. They reach a guest only through its agent.
 */
@NullMarked
package dev.firepit.http.api.file;

import org.jspecify.annotations.NullMarked;
