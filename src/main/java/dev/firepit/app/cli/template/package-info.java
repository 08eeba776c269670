/**
 * The commands that build and manage templates. They use the HTTP API, and read a build's files from this machine.
 */
@NullMarked
package dev.firepit.app.cli.template;

import org.jspecify.annotations.NullMarked;
