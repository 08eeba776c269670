/**
 * The native routes about the server and its fleet: health, metrics and hosts. They touch no sandbox.
 */
@NullMarked
package dev.firepit.http.api.host;

import org.jspecify.annotations.NullMarked;
