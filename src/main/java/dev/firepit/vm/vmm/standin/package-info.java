/**
 * A stand-in for a VMM, with which {@code scripts/bench-scale} measures the control plane at a size that the host
 * couldn't run. It runs no guest, and only a hidden option of {@code serve} selects it.
 */
@NullMarked
package dev.firepit.vm.vmm.standin;

import org.jspecify.annotations.NullMarked;
