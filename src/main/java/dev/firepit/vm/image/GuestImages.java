package dev.firepit.vm.image;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Builds the guest image into the cache folder, once. Entries are named by content, so versions share a cache. */
public final class GuestImages {
    static final int NAME_DIGITS = 16;

    private static final ImageRecipe RECIPE = new ImageRecipe(
            "guest image",
            "setup",
            List.of(
                    "guest/build.sh",
                    "guest/chroot.sh",
                    "guest/customize.sh",
                    "guest/debian.sources",
                    "guest/fetch-kernel.sh",
                    "guest/node.sh",
                    "guest/node.sha256",
                    "guest/requirements.txt"),
            List.of("mmdebstrap", "mkfs.ext4", "zstd", "xz"));

    /** Where the package {@code firepit-guest} installs a prebuilt image. */
    private static final Path PACKAGED = Path.of("/usr/share/firepit");

    private final Settings settings;
    private final ImageCache cache;

    public GuestImages(Settings settings) {
        this.settings = settings;
        cache = new ImageCache(settings);
    }

    /** Whether {@link #ensure} will be quick and need no network. */
    public boolean isBuilt() {
        return packaged().isPresent() || cache.has(imageName());
    }

    public GuestImage ensure(Consumer<String> progress) {
        Path image = packaged()
                .orElseGet(() -> cache.ensure(imageName(), progress, draft -> {
                    progress.accept("building the guest image, once; this takes about two minutes");
                    RECIPE.build(draft, aptSources(settings).stream().toList(), cache.resolve("build.log"), progress);
                }));
        Path baseDisk = image.resolve("base.img");
        try {
            return new GuestImage(
                    image.resolve("vmlinux"),
                    ensureInitramfs(image, progress),
                    image.resolve("tools.ext4"),
                    baseDisk,
                    digestOfSuperblock(baseDisk));
        } catch (IOException e) {
            throw FirepitException.couldNot("read the guest image (delete %s to rebuild it)".formatted(image), e);
        }
    }

    /** Empties the cache, Firecracker included. */
    public void purge() {
        cache.purge();
    }

    /** The apt mirror is not part of the name, because every mirror has the same packages. */
    private static String imageName() {
        return "image-" + RECIPE.digest("").substring(0, NAME_DIGITS);
    }

    private static Optional<Path> packaged() {
        return Optional.of(PACKAGED.resolve(imageName())).filter(Files::isDirectory);
    }

    static Optional<Path> aptSources(Settings settings) throws IOException {
        var file = settings.image().aptSources();
        if (file.isEmpty()) {
            return file;
        }
        if (!Files.isRegularFile(file.get())) {
            throw settings.refuse("image.apt-sources", "the path of an apt sources file");
        }
        if (Files.readAllLines(file.get(), ISO_8859_1).stream()
                .noneMatch(line -> !line.strip().startsWith("#") && line.contains("trixie-security"))) {
            throw settings.refuse(
                    "image.apt-sources",
                    "an apt sources file for Debian 13, with the suites trixie and trixie-security");
        }
        return file;
    }

    private Path ensureInitramfs(Path image, Consumer<String> progress) throws IOException {
        byte[] archive = Initramfs.pack(BundledFiles.read("/native/agent"), image.resolve("modules"));
        String name = "initramfs-" + HostFiles.sha256(archive).substring(0, NAME_DIGITS);
        return cache.ensure(name, progress, draft -> Files.write(draft.resolve("initramfs.cpio"), archive))
                .resolve("initramfs.cpio");
    }

    /** The superblock holds a random UUID, so it tells builds apart without reading the whole disk. */
    private static String digestOfSuperblock(Path disk) throws IOException {
        try (var content = Files.newInputStream(disk)) {
            return HostFiles.sha256(content.readNBytes(4096));
        }
    }
}
