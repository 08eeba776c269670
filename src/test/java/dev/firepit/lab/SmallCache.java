package dev.firepit.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/**
 * A copy of the cache folder whose {@code base} has Python and curl, but no compiler, Node.js, Perl or git. A new fleet
 * sends that image to its bucket and fetches it on each other host, which is most of its start.
 */
public record SmallCache(Path folder) implements AutoCloseable {
    private static final String SCRIPT = """
            cd "$2"
            mkdir cache whole kept
            cp --recursive --symbolic-link "$1"/image-* "$1"/initramfs-* cache
            for other in "$1"/firecracker*; do [ ! -e "$other" ] || ln -s "$other" cache; done
            for image in cache/image-*/base.*; do
                mount -o loop,ro "$image" whole
                tar -c -C whole --numeric-owner --exclude='*node*' --exclude='libicu*' --exclude=./usr/share/doc \\
                    --exclude=./usr/include --exclude='./usr/lib*/gcc' --exclude=./usr/lib/git-core \\
                    --exclude=./usr/lib/python3/dist-packages --exclude=./var/lib/dpkg --exclude='*perl*' \\
                    --exclude='*.a' --exclude=./usr/local/bin/uv --exclude=./usr/bin/rg --exclude='lib*san.so*' \\
                    --exclude='x86_64-linux-gnu-*' --exclude=gconv . | tar -x -C kept --numeric-owner
                umount whole
                rm "$image"
                mkfs.ext4 -q -T default -b 4096 -I 256 -m 0 -E lazy_itable_init=0,lazy_journal_init=0 -d kept "$image" 256M
                find kept -mindepth 1 -delete
            done
            """;

    public static SmallCache make() {
        try {
            Path folder = Files.createTempDirectory("firepit-cache");
            String fullCache = System.getenv().getOrDefault("FIREPIT_CACHE_DIR", "/var/cache/firepit");
            CommandResult.of(
                            "unshare",
                            "--mount",
                            "bash",
                            "-euo",
                            "pipefail",
                            "-c",
                            SCRIPT,
                            "bash",
                            fullCache,
                            folder.toString())
                    .succeeded();
            return new SmallCache(folder);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The variable with which a server uses it. */
    public Map<String, String> env() {
        return Map.of("FIREPIT_CACHE_DIR", folder.resolve("cache").toString());
    }

    @Override
    public void close() {
        CommandResult.of("rm", "-r", "--one-file-system", folder.toString()).succeeded();
    }
}
