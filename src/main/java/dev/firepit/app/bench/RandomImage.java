package dev.firepit.app.bench;

import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** An image as {@code docker save} writes it, with one layer of files of random bytes. */
final class RandomImage {
    private static final int FILE_BYTES = 1 << 20;

    private RandomImage() {}

    static Path write(Path file, int mib) throws IOException {
        MessageDigest digest = HostFiles.newSha256();
        try (var tar = new TarArchiveOutputStream(new BufferedOutputStream(Files.newOutputStream(file)))) {
            var layer = new TarArchiveEntry("layer.tar");
            // A header for each file, and the end mark.
            layer.setSize((long) mib * (FILE_BYTES + TarConstants.DEFAULT_RCDSIZE) + 2 * TarConstants.DEFAULT_RCDSIZE);
            tar.putArchiveEntry(layer);
            var files = new TarArchiveOutputStream(new DigestOutputStream(tar, digest));
            var random = new SplittableRandom(mib);
            var noise = new byte[FILE_BYTES];
            for (int i = 0; i < mib; i++) {
                random.nextBytes(noise);
                add(files, "noise/" + i, noise);
            }
            files.finish();
            tar.closeArchiveEntry();
            var rootfs = Map.of(
                    "type",
                    "layers",
                    "diff_ids",
                    List.of("sha256:" + HexFormat.of().formatHex(digest.digest())));
            add(tar, "config.json", StoredJson.bytes(Map.of("os", "linux", "architecture", "amd64", "rootfs", rootfs)));
            add(
                    tar,
                    "manifest.json",
                    StoredJson.bytes(List.of(Map.of("Config", "config.json", "Layers", List.of("layer.tar")))));
        }
        return file;
    }

    private static void add(TarArchiveOutputStream tar, String name, byte[] content) throws IOException {
        var entry = new TarArchiveEntry(name);
        entry.setSize(content.length);
        entry.setModTime(0);
        tar.putArchiveEntry(entry);
        tar.write(content);
        tar.closeArchiveEntry();
    }
}
