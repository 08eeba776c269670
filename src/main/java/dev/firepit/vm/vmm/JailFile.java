package dev.firepit.vm.vmm;

/** The files that a VMM sees. Snapshots record these names, so they can never change. */
public enum JailFile {
    KERNEL("kernel"),
    INITRAMFS("initramfs"),
    ROOT_DRIVE("root.img"),
    TOOLS_DRIVE("tools.img"),
    SPARE_DRIVE("spare.img"),
    MEMORY("memory.img"),
    STATE("state.bin"),
    /** A sparse image of the memory, with data only where pages may have changed. */
    SAVED_MEMORY("saved-memory.img"),
    SAVED_STATE("saved-state.bin"),
    SOCKET("control.sock");

    private final String fileName;

    JailFile(String fileName) {
        this.fileName = fileName;
    }

    public String fileName() {
        return fileName;
    }
}
