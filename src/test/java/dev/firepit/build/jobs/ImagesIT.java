package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTar;
import dev.firepit.lab.Registries;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Templates from real registries and archives. */
@ExtendWith(Lab.class)
@Tag("heavy")
class ImagesIT {
    private static final String OPEN = "http://" + Registries.OPEN;

    /** In the kernel's form: CAP_NET_RAW, permitted and effective. */
    private static final String NET_RAW = "\1\0\0\2\0 " + "\0".repeat(14);

    private final LabServer server;
    private final LabClient api;
    private final Registries registries;

    ImagesIT(Internet internet) {
        server = internet.server();
        api = server.api();
        registries = internet.registries();
    }

    private LabBuild build(String name, String image) {
        return LabBuild.start(api, Map.of("template", name, "image", image));
    }

    private LabBuild build(String name, String registry, String path, String password) {
        var login = Map.of("registry", registry, "username", Registries.USER, "password", password);
        return LabBuild.start(api, Map.of("template", name, "image", registry + path, "logins", List.of(login)));
    }

    private static LabImage layered(Path outside) {
        var capable = new TarArchiveEntry("caps/cat");
        capable.addPaxHeader("SCHILY.xattr.security.capability", NET_RAW);
        var config = Map.of(
                "Env", List.of("A=1", "B=two words", "PATH=/bin:/opt/bin"), "User", "app", "WorkingDir", "/srv/made");
        return new LabImage("amd64", config)
                .layer(
                        LabTar.busybox()
                                .file("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1234:5678::/home/app:/bin/sh\n")
                                .file("usr/local/lib/python3.12/site-packages/certifi/cacert.pem", "their roots\n")
                                .file("gone", "1")
                                .file("opaque/old", "1")
                                .file("kept", "old")
                                .link("escape", outside.toString()),
                        "gzip")
                .layer(
                        new LabTar()
                                .file(".wh.gone", "")
                                .file("opaque/.wh..wh..opq", "")
                                .file("opaque/new", "2")
                                .file("kept", "new")
                                .file("escape/through-a-link", "x")
                                .file("../../.." + outside + "/by-dots", "x")
                                .file("setuid", 04755, new byte[1])
                                .add(capable, 0755, LabTar.busyboxProgram())
                                .as(1234, 5678)
                                .folder("own", 0750)
                                .file("own/one", "1")
                                .hardLink("own/two", "own/one"),
                        "zstd");
    }

    @Test
    void anImageComesOutAsItsLayersSay(@TempDir Path outside) {
        LabImage image = layered(outside);
        String index = registries.pushIndex(
                "layered", new LabImage("arm64", Map.of()).layer(new LabTar().file("arm", ""), "gzip"), image);
        LabBuild first = build("layered", Registries.TOKEN, index, Registries.PASSWORD);
        try (var sandbox = first.create()) {
            assertThat(sandbox.sh("echo $A $B $PATH $(id -u):$(id -g) $PWD"))
                    .isEqualTo("1 two words /bin:/opt/bin 1234:5678 /srv/made\n");
            assertThat(sandbox.sh("cd /; ls opaque; cat kept; test ! -e gone -a ! -e arm"))
                    .isEqualTo("new\nnew");
            assertThat(sandbox.run("stat", "-c", "%a %u:%g %h", "/setuid", "/own", "/own/two"))
                    .isEqualTo("4755 0:0 1\n750 1234:5678 2\n644 1234:5678 2\n");
            assertThat(sandbox.run("/caps/cat", "/proc/self/status")).contains("CapEff:\t0000000000002000");
            assertThat(sandbox.run("cat", "/proc/filesystems")).contains("overlay", "fuse");
            String authority = server.cli("ca").succeeded().stdout().strip();
            assertThat(sandbox.sh("cat $SSL_CERT_FILE"))
                    .contains(authority)
                    .hasSizeGreaterThan(10 * authority.length());
            assertThat(sandbox.sh("cat /usr/local/lib/python3*/site-packages/certifi/cacert.pem"))
                    .startsWith("their roots")
                    .contains(authority);
        }
        assertThat(outside).isEmptyDirectory();
        assertThat(first.log()).doesNotContain("cached");

        String byDigest = registries.push(LabImage.digest(image.manifest()), image);
        List<LabBuild> same = List.of(
                build("layered", OPEN + byDigest),
                build("layered", Registries.BASIC, index, Registries.PASSWORD),
                LabBuild.start(
                        api,
                        Map.of(
                                "template",
                                "layered",
                                "archive",
                                LabBuild.upload(api, image.ociArchive().bytes()))),
                LabBuild.start(
                        api,
                        Map.of(
                                "template",
                                "layered",
                                "archive",
                                LabBuild.upload(api, image.dockerArchive().packed("gzip")))));
        assertThat(same)
                .allSatisfy(again -> assertThat(again.awaitReady().log()).endsWith("cached\nbooting\ncached\n"));
        assertThat(HostFiles.list(server.dataDir().resolve("build-files/uploads")))
                .noneMatch(file -> Ids.isWellFormed(file.getFileName().toString()));
    }

    @Test
    void theVariablesOfACreateAndOfACommandWinOverTheImages() {
        var image = new LabImage("amd64", Map.of("Env", List.of("A=1", "B=1", "C=1")))
                .layer(new LabTar().file("env", 0755, LabTar.busyboxProgram()), "gzip");
        LabBuild.start(
                        api,
                        Map.of(
                                "template",
                                "no-shell",
                                "archive",
                                LabBuild.upload(api, image.dockerArchive().bytes())))
                .awaitReady();
        try (var sandbox = api.create(Map.of("template", "no-shell", "env", Map.of("B", "2", "C", "2")))) {
            var command = Map.of("argv", List.of("/env"), "env", Map.of("C", "3"));
            assertThat(sandbox.exec(command).path("stdout").asText().lines())
                    .contains("A=1", "B=2", "C=3", "USER=root");
            api.post(sandbox.path("/exec"), Map.of("shell", "true")).problem(400, "command_not_found");
            api.post(sandbox.path("/suspend"), Map.of("memory", false)).expect(200);
            sandbox.resume();
            assertThat(sandbox.exec(command).path("stdout").asText().lines()).contains("A=1", "B=2", "C=3");
        }
    }

    @Test
    void aFailureNamesItsCause() throws IOException {
        String fine = registries.push("fine", LabImage.busybox());
        assertThat(build("failing", OPEN + "/team/app:nosuch").awaitFailure())
                .contains("team/app:nosuch doesn't exist");
        assertThat(build("failing", Registries.BASIC + fine).awaitFailure())
                .contains("credentials are missing or wrong");
        for (String registry : List.of(Registries.BASIC, Registries.TOKEN)) {
            assertThat(build("failing", registry, fine, "guessed").awaitFailure())
                    .contains("credentials are missing or wrong")
                    .doesNotContain("guessed");
        }
        assertThat(build("failing", Registries.OPEN + fine).awaitFailure()).contains("put http:// before");
        assertThat(build("failing", "bad.test" + fine).awaitFailure()).contains("certificate");

        var arm = new LabImage("arm64", Map.of()).layer(new LabTar().file("arm", ""), "gzip");
        assertThat(build("failing", OPEN + registries.push("arm", arm)).awaitFailure())
                .contains("is for linux/arm64");
        assertThat(build("failing", OPEN + registries.pushIndex("arms", arm)).awaitFailure())
                .contains("no version for linux/amd64");

        var damaged = new LabImage("amd64", Map.of()).layer(new LabTar().file("was", "honest"), "gzip");
        String path = registries.push("damaged", damaged);
        Files.write(
                registries.file(damaged.blobs().getLast()),
                new LabTar().file("was", "forged").packed("gzip"));
        assertThat(build("failing", OPEN + path).awaitFailure()).contains("doesn't match its digest");

        String junk =
                LabBuild.upload(api, new LabTar().file("readme", "no image").bytes());
        assertThat(LabBuild.start(api, Map.of("template", "failing", "archive", junk))
                        .awaitFailure())
                .contains("docker save");
        api.post("/builds", Map.of("template", "failing", "archive", junk)).problem(404, "upload_not_found");
        api.post("/sandboxes", Map.of("template", "failing")).problem(404, "template_not_found");
        assertThat(HostFiles.list(server.dataDir().resolve("build-files")))
                .allMatch(folder -> folder.endsWith("uploads"));
    }

    @ParameterizedTest
    @CsvSource({
        "loop.test:5000,only the operator can open",
        "own.test:5000,only the operator can open",
        "banned.zone.test,operator",
        "localhost:5000,loopback"
    })
    void aReferenceCannotReachWhatASandboxCouldNot(String registry, String cause) {
        assertThat(build("failing", "http://" + registry + "/team/app").awaitFailure())
                .contains(cause);
    }
}
