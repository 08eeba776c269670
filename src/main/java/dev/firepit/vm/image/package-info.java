/**
 * What a VM boots and what boots it: the guest kernel, initramfs, tools drive, the built-in templates' root images,
 * and the Firecracker release. It writes only in the cache folder, and uses the network only to fill it.
 */
@NullMarked
package dev.firepit.vm.image;

import org.jspecify.annotations.NullMarked;
