package dev.firepit.build.oci;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.egress.policy.EgressLogEntry;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** An image whose configuration is known, and whose layers can be made into a disk. */
public final class OpenImage implements AutoCloseable {
    private static final long MIB = 1 << 20;
    private static final long OTHER_WRITES = 4096 * MIB;
    private static final int BLOCK = 4096;
    private static final int BYTES_PER_INODE = 16_384;
    private static final Duration PROGRESS_PERIOD = Duration.ofSeconds(5);
    private static final List<String> UNPACK_CAPABILITIES =
            List.of("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "MKNOD", "SETFCAP");
    private static final List<String> READ_CAPABILITIES = List.of("DAC_OVERRIDE");

    private final ImageDownloader download;
    private final Bubblewrap tools;
    private final ImageConfig config;
    private final long limit;
    private final Undo resources;
    private Instant reportedAt = Instant.now();

    OpenImage(ImageDownloader download, Bubblewrap tools, ImageConfig config, long limit, Undo resources) {
        this.download = download;
        this.tools = tools;
        this.config = config;
        this.limit = limit;
        this.resources = resources;
    }

    public ImageConfig config() {
        return config;
    }

    /** Returns a sparse ext4 image of a whole number of MiB, which lasts until this is closed. */
    public Path makeDisk(Consumer<String> progress) {
        try {
            Path layers = tools.work().resolve(ImageDownloader.FOLDER);
            progress.accept("fetching %d layers of %s".formatted(config.layers().size(), download.name()));
            download.layers(() -> watch(layers, progress));
            progress.accept("unpacking %d MiB".formatted(Math.ceilDiv(requireWithinLimit(bytesIn(layers)), MIB)));
            writeLayout(layers);
            // Sparse files can make a small layer unpack to a large size, so watch the free space.
            File volume = tools.work().toFile();
            long floor = volume.getUsableSpace() - OTHER_WRITES;
            tools.run(
                    Optional.empty(),
                    UNPACK_CAPABILITIES,
                    () -> requireWithinLimit(floor - volume.getUsableSpace()),
                    List.of("umoci", "--log=error", "raw", "unpack", "--image", "layout:image", "root"));
            HostFiles.deleteTree(tools.work().resolve("layout"));
            progress.accept("making its disk");
            return format(tools, limit);
        } catch (Bubblewrap.Failure e) {
            throw new FirepitException(
                    BUILD_FAILED, "%s can't be unpacked (%s)".formatted(download.name(), e.getMessage()), e);
        } catch (IOException e) {
            throw FirepitException.couldNot("unpack " + download.name(), e);
        }
    }

    /** Makes an ext4 image with no files, in a new folder. */
    public static Path makeEmptyDisk(Path folder) {
        try {
            var tools = new Bubblewrap(folder, 1L << 30, () -> {});
            HostFiles.setMode(Files.createDirectory(tools.work().resolve("root")), 0755);
            return format(tools, MIB);
        } catch (IOException | Bubblewrap.Failure e) {
            throw new FirepitException(HOST_FAULT, "couldn't make an empty disk: " + e.getMessage(), e);
        }
    }

    private void watch(Path layers, Consumer<String> progress) {
        long bytes = requireWithinLimit(bytesIn(layers));
        if (reportedAt.plus(PROGRESS_PERIOD).isBefore(Instant.now())) {
            reportedAt = Instant.now();
            progress.accept("%d MiB so far".formatted(bytes / MIB));
        }
    }

    private static long bytesIn(Path folder) {
        return HostFiles.list(folder).stream()
                .mapToLong(file -> file.toFile().length())
                .sum();
    }

    private long requireWithinLimit(long bytes) {
        return requireWithinLimit(bytes, limit);
    }

    static long requireWithinLimit(long bytes, long limit) {
        if (bytes > limit) {
            throw ImageImporter.tooLarge("the image", limit);
        }
        return bytes;
    }

    /**
     * Writes an OCI layout with a new manifest for the uncompressed layers. umoci accepts only OCI's layout and media
     * types, and can't read zstd.
     */
    private void writeLayout(Path layers) throws IOException {
        Path layout = Files.createDirectory(tools.work().resolve("layout"));
        Path blobs = Files.createDirectory(layout.resolve("blobs")).resolve("sha256");
        if (!Files.isDirectory(Files.move(layers, blobs), NOFOLLOW_LINKS)) {
            throw new IOException("skopeo left no folder");
        }
        var named = new ArrayList<Map<String, Object>>();
        for (String digest : config.layers()) {
            Path blob = blobs.resolve(
                    digest.matches("sha256:[0-9a-f]{64}") ? digest.substring("sha256:".length()) : "none");
            if (!Files.isRegularFile(blob, NOFOLLOW_LINKS)) {
                throw new FirepitException(
                        BUILD_FAILED,
                        "a layer of %s doesn't match its digest, %s: it is damaged, or its tag has just moved"
                                .formatted(download.name(), EgressLogEntry.truncate(digest)));
            }
            named.add(Map.of(
                    "mediaType", "application/vnd.oci.image.layer.v1.tar", "digest", digest, "size", Files.size(blob)));
        }
        var bare = Map.of(
                "os",
                "linux",
                "architecture",
                "amd64",
                "rootfs",
                Map.of("type", "layers", "diff_ids", config.layers()));
        var manifest = addBlob(
                blobs,
                "manifest",
                Map.of("schemaVersion", 2, "config", addBlob(blobs, "config", bare), "layers", named));
        manifest.put("annotations", Map.of("org.opencontainers.image.ref.name", "image"));
        Files.write(
                layout.resolve("index.json"),
                StoredJson.bytes(Map.of("schemaVersion", 2, "manifests", List.of(manifest))));
        Files.write(layout.resolve("oci-layout"), StoredJson.bytes(Map.of("imageLayoutVersion", "1.0.0")));
    }

    private static Map<String, Object> addBlob(Path blobs, String kind, Object document) throws IOException {
        byte[] bytes = StoredJson.bytes(document);
        String digest = HostFiles.sha256(bytes);
        HostFiles.deleteEntry(blobs.resolve(digest));
        Files.write(blobs.resolve(digest), bytes, StandardOpenOption.CREATE_NEW);
        return new HashMap<>(Map.of(
                "mediaType",
                "application/vnd.oci.image.%s.v1+json".formatted(kind),
                "digest",
                "sha256:" + digest,
                "size",
                bytes.length));
    }

    /** Makes the ext4 image with the same options as {@code base}, so the agent can grow it and diff it quickly. */
    private static Path format(Bubblewrap tools, long limit) throws IOException, Bubblewrap.Failure {
        long files = measure(tools, "--inodes");
        long bytes =
                Math.max(requireWithinLimit(measure(tools, "--bytes"), limit) + files * BLOCK, files * BYTES_PER_INODE);
        long mib = bytes * 11 / 10 / MIB + 128;
        tools.run(
                Optional.empty(),
                READ_CAPABILITIES,
                () -> {},
                List.of(
                        "mkfs.ext4",
                        "-q",
                        "-T",
                        "default",
                        "-b",
                        String.valueOf(BLOCK),
                        "-I",
                        "256",
                        "-i",
                        String.valueOf(BYTES_PER_INODE),
                        "-m",
                        "0",
                        "-E",
                        "lazy_itable_init=0,lazy_journal_init=0",
                        "-L",
                        "root",
                        "-O",
                        "64bit,meta_bg,^resize_inode",
                        "-J",
                        "size=32",
                        "-d",
                        "root",
                        "disk",
                        mib + "M"));
        Path disk = tools.work().resolve("disk");
        if (!Files.isRegularFile(disk, NOFOLLOW_LINKS)) {
            throw new IOException("mkfs.ext4 left no file");
        }
        return disk;
    }

    private static long measure(Bubblewrap tools, String unit) throws IOException, Bubblewrap.Failure {
        byte[] line =
                tools.run(Optional.empty(), READ_CAPABILITIES, () -> {}, List.of("du", "--summarize", unit, "root"));
        return Long.parseLong(new String(line, UTF_8).split("\t", -1)[0]);
    }

    @Override
    public void close() {
        resources.close();
    }
}
