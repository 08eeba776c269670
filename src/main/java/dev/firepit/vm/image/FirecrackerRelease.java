package dev.firepit.vm.image;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/** Finds Firecracker and its jailer: in the operator's folder, or else in the official release. */
public final class FirecrackerRelease {
    private static final String RELEASES = "https://github.com/firecracker-microvm/firecracker/releases/download/";
    private static final List<String> PROGRAMS = List.of("firecracker", "jailer");
    private static final int TIMEOUT_MILLIS = 60_000;
    private static final int MAX_ARCHIVE_BYTES = 64 << 20;
    private static final String MANUAL_INSTALL_HINT =
            "or put firecracker and jailer in a folder and set FIREPIT_FIRECRACKER_DIR";

    private FirecrackerRelease() {}

    public static FirecrackerBinaries ensure(Settings settings, Consumer<String> progress) {
        return ensure(settings, URI.create(RELEASES), progress);
    }

    static FirecrackerBinaries ensure(Settings settings, URI releases, Consumer<String> progress) {
        Path folder = settings.firecracker()
                .dir()
                .map(given -> operatorsFolder(settings, given))
                .orElseGet(() -> cachedRelease(settings, releases, progress));
        return new FirecrackerBinaries(folder.resolve("firecracker"), folder.resolve("jailer"));
    }

    private static Path operatorsFolder(Settings settings, Path folder) {
        for (String program : PROGRAMS) {
            if (!Files.isRegularFile(folder.resolve(program)) || !Files.isExecutable(folder.resolve(program))) {
                throw settings.refuse("firecracker.dir", "a folder that holds an executable named " + program);
            }
        }
        return folder;
    }

    private static Path cachedRelease(Settings settings, URI releases, Consumer<String> progress) {
        String version = settings.firecracker().version();
        if (!version.matches("\\d+\\.\\d+\\.\\d+")) {
            throw settings.refuse("firecracker.version", "a release's number, such as 1.16.1");
        }
        String sha256 = settings.firecracker().sha256().toLowerCase(Locale.ROOT);
        if (!sha256.matches("[0-9a-f]{64}")) {
            throw settings.refuse("firecracker.sha256", "64 hex digits");
        }
        URI source = releases.resolve("v%s/firecracker-v%s-x86_64.tgz".formatted(version, version));
        String name = "firecracker-%s-%s".formatted(version, sha256.substring(0, 16));
        return new ImageCache(settings).ensure(name, progress, draft -> {
            progress.accept("downloading Firecracker " + version);
            Path archive = draft.resolveSibling("release.tgz");
            Files.write(archive, download(source));
            verify(archive, sha256, source);
            unpack(archive, version, draft);
        });
    }

    /** Uses {@code URLConnection}, because {@code HttpClient} has no timeout for a body that stalls. */
    private static byte[] download(URI source) {
        try {
            var connection = source.toURL().openConnection();
            connection.setConnectTimeout(TIMEOUT_MILLIS);
            connection.setReadTimeout(TIMEOUT_MILLIS);
            try (var body = connection.getInputStream()) {
                byte[] archive = body.readNBytes(MAX_ARCHIVE_BYTES);
                if (archive.length < connection.getContentLengthLong()) {
                    throw new IOException("it ended after " + archive.length + " bytes");
                }
                return archive;
            }
        } catch (IOException e) {
            throw new FirepitException(
                    HOST_FAULT,
                    "couldn't download %s (%s: %s); check the network and FIREPIT_FIRECRACKER_VERSION, %s"
                            .formatted(source, e.getClass().getSimpleName(), e.getMessage(), MANUAL_INSTALL_HINT),
                    e);
        }
    }

    private static void verify(Path archive, String wanted, URI source) throws IOException {
        String actual = HostFiles.sha256(archive);
        if (!actual.equals(wanted)) {
            throw new FirepitException(
                    HOST_FAULT,
                    "%s has the SHA-256 %s, not %s; set FIREPIT_FIRECRACKER_SHA256 to the release's published one, %s"
                            .formatted(source, actual, wanted, MANUAL_INSTALL_HINT));
        }
    }

    private static void unpack(Path archive, String version, Path into) {
        try (var file = Files.newInputStream(archive);
                var tar = new TarArchiveInputStream(new GZIPInputStream(file))) {
            for (var member = tar.getNextEntry(); member != null; member = tar.getNextEntry()) {
                for (String program : PROGRAMS) {
                    if (member.getName().endsWith("/%s-v%s-x86_64".formatted(program, version))) {
                        Files.copy(tar, into.resolve(program));
                        Files.setPosixFilePermissions(
                                into.resolve(program), PosixFilePermissions.fromString("rwxr-xr-x"));
                    }
                }
            }
            for (String program : PROGRAMS) {
                if (!Files.exists(into.resolve(program))) {
                    throw new IOException("it holds no " + program);
                }
            }
        } catch (IOException e) {
            throw new FirepitException(
                    HOST_FAULT,
                    "couldn't unpack Firecracker %s (%s); choose another release, %s"
                            .formatted(version, e.getMessage(), MANUAL_INSTALL_HINT),
                    e);
        }
    }
}
