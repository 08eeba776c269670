/**
 * Runs one VMM process in its jail, behind an interface that Firecracker and QEMU both implement. Whatever a VMM can
 * write to or say is treated as hostile.
 */
@NullMarked
package dev.firepit.vm.vmm;

import org.jspecify.annotations.NullMarked;
