package dev.firepit.vm.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the download and verification of a Firecracker release, against a server on loopback. */
class FirecrackerReleaseTest {
    @TempDir
    Path cache;

    private final AtomicInteger downloads = new AtomicInteger();
    private HttpServer server;
    private volatile byte[] served;
    private volatile int withheldBytes;

    @BeforeEach
    void serveARelease() throws IOException {
        served = release("firecracker", "jailer", "snapshot-editor");
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        // The real releases redirect to their storage too.
        server.createContext("/v1.2.3/firecracker-v1.2.3-x86_64.tgz", exchange -> {
            exchange.getResponseHeaders().add("Location", "/storage");
            exchange.sendResponseHeaders(302, -1);
            exchange.close();
        });
        server.createContext("/storage", this::sendArchive);
        server.start();
    }

    @AfterEach
    void stopServing() {
        server.stop(0);
    }

    @Test
    void downloadsOnceAndKeepsBothPrograms() {
        var binaries = ensure(pinnedTo(served));

        assertThat(binaries.firecracker()).isExecutable().hasContent("firecracker");
        assertThat(binaries.jailer()).isExecutable().hasContent("jailer");
        assertThat(ensure(pinnedTo(served))).isEqualTo(binaries);
        assertThat(downloads).hasValue(1);
    }

    @Test
    void refusesAnArchiveWithAnotherChecksum() {
        assertRefused(pinnedTo(new byte[0]), "has the SHA-256 " + HostFiles.sha256(served));
    }

    @Test
    void aDownloadThatBreaksOffCanBeTriedAgain() {
        withheldBytes = 20;
        assertRefused(pinnedTo(served), "couldn't download");

        withheldBytes = 0;
        assertThat(ensure(pinnedTo(served)).jailer()).hasContent("jailer");
    }

    @Test
    void refusesATruncatedArchiveEvenIfItsChecksumIsPinned() {
        served = Arrays.copyOf(served, served.length / 2);
        assertRefused(pinnedTo(served), "couldn't unpack");
    }

    @Test
    void refusesAnArchiveWithoutTheJailer() throws IOException {
        served = release("firecracker");
        assertRefused(pinnedTo(served), "holds no jailer");
    }

    @Test
    void namesTheSettingWhenTheVersionIsUnknownOrMalformed() {
        assertRefused(pinnedTo(served).with("firecracker.version", "9.9.9"), "FIREPIT_FIRECRACKER_VERSION");
        assertRefused(pinnedTo(served).with("firecracker.version", "../x"), "FIREPIT_FIRECRACKER_VERSION");
    }

    @Test
    void anOperatorsFolderReplacesTheDownloadOnceItHoldsBothPrograms(@TempDir Path folder) throws IOException {
        var settings = pinnedTo(served).with("firecracker.dir", folder.toString());
        var executable = PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));
        Path firecracker = Files.createFile(folder.resolve("firecracker"), executable);
        assertRefused(settings, "an executable named jailer");

        Path jailer = Files.createFile(folder.resolve("jailer"), executable);
        assertThat(ensure(settings)).isEqualTo(new FirecrackerBinaries(firecracker, jailer));
        assertThat(downloads).hasValue(0);
    }

    private void assertRefused(Settings settings, String cause) {
        assertThatThrownBy(() -> ensure(settings))
                .isInstanceOf(FirepitException.class)
                .hasMessageContaining(cause);
        assertThat(HostFiles.list(cache)).allMatch(path -> path.endsWith("lock"));
    }

    private FirecrackerBinaries ensure(Settings settings) {
        var releases = URI.create("http://localhost:" + server.getAddress().getPort() + "/");
        return FirecrackerRelease.ensure(settings, releases, _ -> {});
    }

    private Settings pinnedTo(byte[] archive) {
        return Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null"))
                .with("cache-dir", cache.toString())
                .with("firecracker.version", "1.2.3")
                .with("firecracker.sha256", HostFiles.sha256(archive));
    }

    private void sendArchive(HttpExchange exchange) throws IOException {
        downloads.incrementAndGet();
        try (exchange) {
            exchange.sendResponseHeaders(200, served.length);
            exchange.getResponseBody().write(served, 0, served.length - withheldBytes);
            exchange.getResponseBody().flush();
        }
    }

    /** Each program's content is its name. */
    private static byte[] release(String... programs) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(new GZIPOutputStream(bytes))) {
            for (String program : programs) {
                for (String suffix : new String[] {".debug", ""}) {
                    byte[] content = (program + suffix).getBytes(UTF_8);
                    var member = new TarArchiveEntry("release-v1.2.3-x86_64/" + program + "-v1.2.3-x86_64" + suffix);
                    member.setSize(content.length);
                    tar.putArchiveEntry(member);
                    tar.write(content);
                    tar.closeArchiveEntry();
                }
            }
        }
        return bytes.toByteArray();
    }
}
