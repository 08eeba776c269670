package dev.firepit.vm.image;

import static org.apache.commons.compress.archivers.cpio.CpioConstants.C_ISCHR;
import static org.apache.commons.compress.archivers.cpio.CpioConstants.C_ISDIR;
import static org.apache.commons.compress.archivers.cpio.CpioConstants.C_ISREG;
import static org.apache.commons.compress.archivers.cpio.CpioConstants.FORMAT_NEW;

import dev.firepit.base.host.HostFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.compress.archivers.cpio.CpioArchiveEntry;
import org.apache.commons.compress.archivers.cpio.CpioArchiveOutputStream;

/** Packs the guest's first filesystem. The same input gives the same bytes. */
final class Initramfs {
    private Initramfs() {}

    /** Not compressed: unpacking would cost an emulated boot more than the size does. */
    static byte[] pack(byte[] agent, Path modules) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var archive = new CpioArchiveOutputStream(bytes, FORMAT_NEW)) {
            add(archive, entry("dev", C_ISDIR | 0755), new byte[0]);
            add(archive, console(), new byte[0]);
            add(archive, entry("init", C_ISREG | 0755), agent);
            add(archive, entry("modules", C_ISDIR | 0755), new byte[0]);
            for (Path module : HostFiles.list(modules)) {
                add(archive, entry("modules/" + module.getFileName(), C_ISREG | 0644), Files.readAllBytes(module));
            }
        }
        return bytes.toByteArray();
    }

    private static CpioArchiveEntry console() {
        var console = entry("dev/console", C_ISCHR | 0600);
        console.setRemoteDeviceMaj(5);
        console.setRemoteDeviceMin(1);
        return console;
    }

    private static CpioArchiveEntry entry(String name, int mode) {
        var entry = new CpioArchiveEntry(FORMAT_NEW, name);
        entry.setMode(mode);
        entry.setTime(0);
        return entry;
    }

    private static void add(CpioArchiveOutputStream archive, CpioArchiveEntry entry, byte[] content)
            throws IOException {
        entry.setSize(content.length);
        archive.putArchiveEntry(entry);
        archive.write(content);
        archive.closeArchiveEntry();
    }
}
