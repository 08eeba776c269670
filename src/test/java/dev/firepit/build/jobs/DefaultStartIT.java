package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTar;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** An image's own command is its template's start command. */
@ExtendWith(Lab.class)
class DefaultStartIT {
    private static LabBuild ofImage(LabClient api, Map<String, ?> config) {
        byte[] archive = new LabImage("amd64", config)
                .layer(LabTar.busybox().file("index.html", "served\n"), "gzip")
                .dockerArchive()
                .bytes();
        return LabBuild.start(api, Map.of("template", "defaulted", "archive", LabBuild.upload(api, archive)));
    }

    private static JsonNode blueprint(LabClient api) {
        return api.get("/templates/defaulted").expect(200).json().at("/tags/0/blueprint");
    }

    @Test
    @Tag("long")
    void anImagesHealthCheckHoldsTheCreateUntilItsServerAnswers(LabServer server) {
        LabClient api = server.api();
        LabBuild build = ofImage(
                api,
                Map.of(
                        "Entrypoint", List.of("sh", "-c"),
                        "Cmd", List.of("sleep 2; exec httpd -f -p 8080 -h /"),
                        "Healthcheck", Map.of("Test", List.of("CMD", "wget", "-qO-", "127.0.0.1:8080"))));
        try (var sandbox = build.create()) {
            assertThat(sandbox.sh("wget -qO- 127.0.0.1:8080")).isEqualTo("served\n");
            assertThat(blueprint(api).path("ready").asText()).isEqualTo("wget -qO- 127.0.0.1:8080");
        } finally {
            api.delete("/templates/defaulted").expect(204);
        }
    }

    @Test
    @Tag("long")
    void aDefaultStartThatFailsIsReportedAndTheTemplateStartsNothing(LabServer server) {
        LabClient api = server.api();
        LabBuild build = ofImage(
                api,
                Map.of(
                        "Cmd", List.of("sh", "-c", "echo set a password; exit 3"),
                        "ExposedPorts", Map.of("5432/tcp", Map.of())));
        try (var sandbox = build.create()) {
            assertThat(build.log()).contains("start without it");
            assertThat(blueprint(api).path("startFailure").asText()).contains("status 3", "set a password");
            assertThat(blueprint(api).has("start")).isFalse();
            assertThat(sandbox.sh("echo works")).isEqualTo("works\n");
        } finally {
            api.delete("/templates/defaulted").expect(204);
        }
    }
}
