/**
 * Runs QEMU's {@code microvm} machine under emulation, for hosts without hardware virtualisation. It never opens
 * {@code /dev/kvm}.
 */
@NullMarked
package dev.firepit.vm.vmm.qemu;

import org.jspecify.annotations.NullMarked;
