// From the initramfs to the root drive.
#pragma once

// Loads the boot modules, and returns inside the root drive with the usual filesystems mounted.
void boot_filesystems(void);
