/**
 * What all native routes share: strict reading of JSON and query parameters, and the mapping of failures to responses.
 * It depends on no feature's routes.
 */
@NullMarked
package dev.firepit.http.api.request;

import org.jspecify.annotations.NullMarked;
