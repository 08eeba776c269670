package dev.firepit.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * One client's mount of SeaweedFS's network filesystem, for {@code volumes.dir}. Each has its own process and caches,
 * as the mounts of two machines do.
 */
public final class SharedMount implements AutoCloseable {
    private final Daemon daemon = new Daemon("mount");
    private final Path path = daemon.folder().resolve("shared");

    private SharedMount() {}

    public static SharedMount of(LabS3 seaweed) {
        var mount = new SharedMount();
        Path own = mount.daemon.folder();
        try {
            Files.createDirectory(mount.path);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        mount.daemon.start(
                List.of(
                        Installed.path("FIREPIT_TEST_SEAWEEDFS"),
                        "-logtostderr=true",
                        "mount",
                        "-filer=" + seaweed.filerAddress(),
                        "-filer.path=/volumes",
                        "-umask=000",
                        "-cacheDir=" + own,
                        "-localSocket=" + own.resolve("socket"),
                        "-dir=" + mount.path),
                mount::isMounted);
        return mount;
    }

    public Path path() {
        return path;
    }

    private boolean isMounted() {
        return CommandResult.of("mountpoint", "--quiet", path.toString()).exitCode() == 0;
    }

    @Override
    public void close() {
        try (daemon) {
            CommandResult.of("umount", "--lazy", path.toString()).succeeded();
        }
    }
}
