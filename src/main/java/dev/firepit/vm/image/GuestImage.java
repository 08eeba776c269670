package dev.firepit.vm.image;

import java.nio.file.Path;

/**
 * The files of a built guest. None ever changes, and all are world-readable.
 *
 * @param kernel an ELF vmlinux
 * @param tools an ext4 image with the kernel's modules
 * @param baseDisk a sparse ext4 image, which a guest can grow while it is mounted
 * @param baseDigest hex digits that differ between any two builds of the base disk
 */
public record GuestImage(Path kernel, Path initramfs, Path tools, Path baseDisk, String baseDigest) {}
