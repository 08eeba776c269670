package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTar;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Tags, pools, checkpoints as templates, and builds that are cut short. */
@ExtendWith(Lab.class)
@Tag("heavy")
class TemplatesIT {
    private static final String ENDLESS = "FROM small\nRUN echo begun; sleep 1000";

    private final LabServer server;
    private final LabClient api;

    TemplatesIT(SpareServer spare) {
        server = spare.server();
        api = server.api();
    }

    @AfterEach
    void deleteTemplates() {
        api.items("/templates").stream()
                .filter(template -> !template.path("builtIn").asBoolean())
                .forEach(template -> api.delete(
                                "/templates/" + template.path("name").asText())
                        .expect(204));
    }

    private LabBuild small(String name, Map<String, ?> more) {
        var request = new HashMap<String, Object>(more);
        request.put("template", name);
        request.put(
                "archive",
                LabBuild.upload(api, LabImage.busybox().dockerArchive().bytes()));
        return LabBuild.start(api, request);
    }

    private int warm(String name) {
        return api.get("/templates/" + name)
                .expect(200)
                .json()
                .at("/tags/0/pool/warm")
                .asInt();
    }

    @Test
    void aTagMovesOverPromotedCheckpointsAndItsPoolFollows() {
        List<String> builds = new ArrayList<>();
        try (var source = api.create(Map.of("env", Map.of("OWN", "kept")))) {
            source.start("sleep", "4321");
            for (String version : List.of("one", "two")) {
                source.sh("echo %s > /dev/shm/version".formatted(version));
                String checkpoint = source.checkpoint(Map.of());
                builds.add(LabBuild.start(api, Map.of("template", "Promoted:" + version, "checkpoint", checkpoint))
                        .awaitReady()
                        .id());
                assertThat(LabBuild.start(api, Map.of("template", "promoted", "checkpoint", checkpoint, "cpus", 2))
                                .awaitFailure())
                        .contains("fromDisk");
                api.delete("/checkpoints/" + checkpoint).expect(204);
            }
        }
        api.post("/sandboxes", Map.of("template", "promoted")).problem(404, "template_not_found");
        server.cli("template", "tag", "promoted:one", "default").succeeded();
        server.cli("template", "pool", "promoted", "--min", "1").succeeded();
        Deadlines.eventually().until(() -> warm("promoted") == 1);
        try (var before = api.create(Map.of("template", "promoted"))) {
            Deadlines.eventually().until(() -> warm("promoted") == 1);
            List<String> stale = server.vmFolders();
            api.putJson("/templates/promoted/tags/default", Map.of("target", builds.getLast()))
                    .expect(200);
            Deadlines.eventually()
                    .until(() -> warm("promoted") == 1 && !server.vmFolders().containsAll(stale));
            try (var after = api.create(Map.of("template", "promoted"))) {
                assertThat(after.sh("cat /dev/shm/version; pgrep -c -f 'sleep 432[1]'; echo $OWN"))
                        .isEqualTo("two\n1\nkept\n");
            }
            server.restart();
            assertThat(api.get("/templates/promoted")
                            .json()
                            .at("/tags/0/pool/min")
                            .asInt())
                    .isEqualTo(1);
            server.cli("template", "rm", "promoted:" + builds.getFirst(), "promoted:two")
                    .succeeded();
            assertThat(api.get("/templates/promoted").json().findValuesAsText("tag"))
                    .containsExactly("default");
            api.delete("/templates/promoted").expect(204);
            before.suspend();
            before.resume();
            assertThat(before.sh("cat /dev/shm/version")).isEqualTo("one\n");
        }
    }

    @Test
    void aBuildThatIsCancelledOrCutShortLeavesNothing() {
        small("small", Map.of()).awaitReady();
        LabBuild cancelled = LabBuild.start(api, Map.of("template", "endless", "dockerfile", ENDLESS));
        cancelled.awaitLine("begun");
        List<String> during = server.vmFolders();
        server.cli("template", "cancel", "endless").succeeded();
        assertThat(cancelled.get().path("state").asText()).isEqualTo("cancelled");
        assertThat(server.vmFolders().containsAll(during)).isFalse();
        api.post("/builds/" + cancelled.id() + "/cancel").problem(409, "wrong_state");

        LabBuild killed = LabBuild.start(
                api,
                Map.of(
                        "template",
                        "endless",
                        "dockerfile",
                        ENDLESS,
                        "context",
                        LabBuild.upload(api, new LabTar().bytes())));
        killed.awaitLine("begun");
        List<String> orphans = server.vmFolders();
        server.kill();
        server.restart();
        assertThat(killed.awaitFailure()).contains("the server stopped");
        assertThat(server.vmFolders()).doesNotContainAnyElementsOf(orphans);
        assertThat(server.dataDir().resolve("build-files")).doesNotExist();
    }

    @Test
    void aStartCommandThatFailsOrIsNeverReadyFailsTheBuild() {
        assertThat(small("small", Map.of("start", "echo no such port; exit 3", "ready", "false"))
                        .awaitFailure())
                .contains("start command exited with status 3", "no such port");
        assertThat(small("small", Map.of("ready", "echo not yet; false", "readySeconds", 1))
                        .awaitFailure())
                .contains("still failed after 1 seconds", "not yet");
    }

    @Test
    @Tag("long")
    void memoryImagesAreEvictedWhenTheStoreIsShortAndAreMadeAgain() throws IOException {
        var settings = Map.of(
                "FIREPIT_STORE_STEP_MIB",
                "3072",
                "FIREPIT_STORE_MAX_MIB",
                "3072",
                "FIREPIT_POOL_WINDOW_SECONDS",
                "1",
                "FIREPIT_TEMPLATE_MAX_MIB",
                "16");
        try (var tight = LabServer.start(settings)) {
            LabClient own = tight.api();
            var large = LabImage.busybox().layer(new LabTar().file("zeros", 0644, new byte[20 << 20]), "gzip");
            assertThat(LabBuild.start(
                                    own,
                                    Map.of(
                                            "template",
                                            "large",
                                            "archive",
                                            LabBuild.upload(
                                                    own, large.ociArchive().bytes())))
                            .awaitFailure())
                    .contains("over the size limit of 16 MiB");

            LabBuild build = LabBuild.start(
                            own,
                            Map.of(
                                    "template",
                                    "small",
                                    "archive",
                                    LabBuild.upload(
                                            own,
                                            LabImage.busybox().dockerArchive().bytes())))
                    .awaitReady();
            Path image = tight.stored("snapshots").getLast();
            assertThat(image.resolve("memory.img")).exists();
            Path filler = tight.dataDir().resolve("store/filler");
            CommandResult.of(
                            "fallocate",
                            "--length",
                            String.valueOf(
                                    Files.getFileStore(filler.getParent()).getUsableSpace() - (512 << 20)),
                            filler.toString())
                    .succeeded();
            Deadlines.eventually().until(() -> !Files.exists(image));
            Files.delete(filler);
            CommandResult.of("btrfs", "filesystem", "sync", filler.getParent().toString())
                    .succeeded();
            try (var sandbox = build.create()) {
                assertThat(sandbox.sh("echo again")).isEqualTo("again\n");
            }
        }
    }
}
