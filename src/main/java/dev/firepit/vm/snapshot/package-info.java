/**
 * Snapshots as immutable folders on btrfs, and the kernels, drives and VMMs that they name by hash. It touches files
 * only; starting and stopping VMs is for the machine package.
 */
@NullMarked
package dev.firepit.vm.snapshot;

import org.jspecify.annotations.NullMarked;
