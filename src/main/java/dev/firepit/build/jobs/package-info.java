/**
 * Schedules and runs the builds that make templates from images, Dockerfiles, E2B's steps and checkpoints. Every step
 * runs in a VM and leaves a snapshot of its disk in the step cache. A client's files are never unpacked on the host.
 */
@NullMarked
package dev.firepit.build.jobs;

import org.jspecify.annotations.NullMarked;
