/**
 * The host image, the packages and the playbooks, on machines that QEMU emulates with UEFI and no route out.
 * {@code scripts/test} builds what they boot and install.
 */
package dev.firepit.appliance;
