/**
 * Checks requests to mount volumes, and keeps a VM's file server and its guest in step with a list of mounts. Which
 * sandbox has which mounts is decided in {@code sandbox.lifecycle}.
 */
@NullMarked
package dev.firepit.volume.mount;

import org.jspecify.annotations.NullMarked;
