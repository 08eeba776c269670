/**
 * Firecracker under its jailer, the production VMM. It sends only fields that the pinned release and the next both
 * take.
 */
@NullMarked
package dev.firepit.vm.vmm.firecracker;

import org.jspecify.annotations.NullMarked;
