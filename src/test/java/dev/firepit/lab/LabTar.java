package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Writes a tar in memory. What is added belongs to root until {@link #as} says otherwise. */
public final class LabTar {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes, UTF_8.name());
    private int uid;
    private int gid;

    /** A shell and its usual programs, with no C library. */
    public static LabTar busybox() {
        LabTar layer = new LabTar().file("bin/busybox", 0755, busyboxProgram());
        CommandResult.of(Registries.program("bin/busybox").toString(), "--list")
                .succeeded()
                .stdout()
                .lines()
                .filter(name -> !name.equals("busybox"))
                .forEach(name -> layer.link("bin/" + name, "busybox"));
        return layer;
    }

    public static byte[] busyboxProgram() {
        try {
            return Files.readAllBytes(Registries.program("bin/busybox"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public LabTar as(int user, int group) {
        uid = user;
        gid = group;
        return this;
    }

    public LabTar file(String name, String text) {
        return file(name, 0644, text.getBytes(UTF_8));
    }

    public LabTar file(String name, int mode, byte[] content) {
        return add(new TarArchiveEntry(name, true), mode, content);
    }

    public LabTar folder(String name, int mode) {
        return add(new TarArchiveEntry(name + "/"), mode, new byte[0]);
    }

    public LabTar link(String name, String target) {
        return link(name, target, TarConstants.LF_SYMLINK);
    }

    public LabTar hardLink(String name, String target) {
        return link(name, target, TarConstants.LF_LINK);
    }

    private LabTar link(String name, String target, byte kind) {
        var entry = new TarArchiveEntry(name, kind);
        entry.setLinkName(target);
        return add(entry, kind == TarConstants.LF_LINK ? 0644 : 0777, new byte[0]);
    }

    public LabTar add(TarArchiveEntry entry, int mode, byte[] content) {
        entry.setMode(mode);
        entry.setIds(uid, gid);
        entry.setSize(content.length);
        entry.setModTime(1_700_000_000_000L);
        try {
            tar.putArchiveEntry(entry);
            tar.write(content);
            tar.closeArchiveEntry();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return this;
    }

    public byte[] bytes() {
        try {
            tar.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** Returns the archive compressed by gzip, zstd or xz. */
    public byte[] packed(String program) {
        return CommandResult.of(new ProcessBuilder(program, "-1"), bytes(), Deadlines.STEP)
                .succeeded()
                .stdoutBytes();
    }
}
