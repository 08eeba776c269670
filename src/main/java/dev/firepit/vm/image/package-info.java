/**
 * Builds or downloads the files that a VM needs: the guest kernel, the initramfs, the tools drive, the built-in
 * templates' root images and the Firecracker release. It writes only in the cache folder, and uses the network only to
 * fill it.
 */
@NullMarked
package dev.firepit.vm.image;

import org.jspecify.annotations.NullMarked;
