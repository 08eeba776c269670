/** The native API's routes for a sandbox's history and its commands. They only translate calls to the service. */
@NullMarked
package dev.firepit.http.api.history;

import org.jspecify.annotations.NullMarked;
