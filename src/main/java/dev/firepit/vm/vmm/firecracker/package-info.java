/**
 * Runs Firecracker, the production VMM, under its jailer. It sends only API fields that both the pinned release and the
 * next one accept.
 */
@NullMarked
package dev.firepit.vm.vmm.firecracker;

import org.jspecify.annotations.NullMarked;
