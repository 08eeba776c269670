/** The native API's routes for volumes and their files. They only translate requests into calls to the volume layer. */
@NullMarked
package dev.firepit.http.api.volume;

import org.jspecify.annotations.NullMarked;
