/**
 * Builds templates from images, Dockerfiles, E2B's steps and checkpoints. Every step runs in a VM, and leaves a
 * snapshot of the disk in the cache.
 */
@NullMarked
package dev.firepit.build.jobs;

import org.jspecify.annotations.NullMarked;
