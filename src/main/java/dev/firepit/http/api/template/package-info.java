/**
 * The native routes for templates, builds and uploads. They call the build, template and pool services.
 */
@NullMarked
package dev.firepit.http.api.template;

import org.jspecify.annotations.NullMarked;
