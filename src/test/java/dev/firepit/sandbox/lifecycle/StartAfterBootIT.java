package dev.firepit.sandbox.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabServer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A start command runs again whenever its sandbox boots from its disk. */
@ExtendWith(Lab.class)
@Tag("long")
class StartAfterBootIT {
    private static final String START = """
            test ! -e /broken || { echo it is broken; exit 3; }
            for host in a.test b.test; do wget -qO /dev/null http://$host/start && echo $host; done >/index.html
            echo serving; exec httpd -f -p 8080 -h /
            """;
    private static final String ASK = "wget -qO- 127.0.0.1:8080";

    @Test
    void itRunsUnderTheSandboxsOwnPolicyEvenOnceItsTemplateIsGone(Internet internet) {
        LabServer server = internet.server();
        LabClient api = server.api();
        String archive = LabBuild.upload(api, LabImage.busybox().dockerArchive().bytes());
        LabBuild.start(
                        api,
                        Map.of(
                                "template",
                                "rebooted",
                                "archive",
                                archive,
                                "start",
                                START,
                                "ready",
                                ASK,
                                "network",
                                Map.of("allow", List.of("a.test"))))
                .awaitReady();
        try (var sandbox = api.create(Map.of("template", "rebooted", "network", Map.of("allow", List.of("b.test"))))) {
            api.delete("/templates/rebooted").expect(204);
            assertThat(sandbox.sh(ASK)).isEqualTo("a.test\n");
            assertThat(server.cli("logs", sandbox.id()).succeeded().stdout()).isEqualTo("serving\n");

            // The image has no resize2fs.
            server.cli("update", sandbox.id(), "--disk", "20480").succeeded();
            sandbox.sh("fallocate -l 15G /big && sync");
            sandbox.sh("(sleep 1; echo c >/proc/sysrq-trigger) >/dev/null 2>&1 &");
            Deadlines.eventually().until(() -> sandbox.state().equals("failed"));
            sandbox.resume();
            assertThat(sandbox.sh(ASK)).isEqualTo("b.test\n");

            sandbox.sh("touch /broken");
            api.post(sandbox.path("/suspend"), Map.of("memory", false)).expect(200);
            assertThat(sandbox.resume().path("notice").asText())
                    .contains("exited with status 3")
                    .doesNotContain("it is broken");
            assertThat(api.items("/events?limit=1000"))
                    .anyMatch(event -> event.path("kind").asText().equals("start_failed"));
            CommandResult logs = server.cli("logs", sandbox.id()).succeeded();
            assertThat(logs.stdout()).isEqualTo("it is broken\n");
            assertThat(logs.stderr()).contains("status 3");
        }
    }
}
