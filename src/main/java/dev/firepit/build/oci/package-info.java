/**
 * Turns a container image into an ext4 disk, with skopeo, umoci and mkfs.ext4. They run confined to one folder, and
 * reach a registry only through the egress gateway, as a guest would.
 */
@NullMarked
package dev.firepit.build.oci;

import org.jspecify.annotations.NullMarked;
