/**
 * Parses Dockerfiles and {@code .dockerignore} files, and evaluates a Dockerfile into a plan of plain values. It runs
 * nothing and touches no file.
 */
@NullMarked
package dev.firepit.build.dockerfile;

import org.jspecify.annotations.NullMarked;
