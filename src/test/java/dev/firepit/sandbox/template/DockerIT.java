package dev.firepit.sandbox.template;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabSandbox;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The built-in template {@code docker}. Its guide, which GuidesIT runs, covers pulls, Compose, forks and suspends. */
@Tag("long")
@ExtendWith(Lab.class)
class DockerIT {
    /** Makes the image {@code tools} from the sandbox's own programs. It has no CAs. */
    private static final String IMPORT_TOOLS = """
            programs='/bin/sh /usr/bin/curl /usr/bin/wget /usr/bin/sleep'
            { echo $programs; ldd $programs | grep -o '/lib[^ ]*'; } | xargs -n 1 | sort -u | tar -chf - -T - |
                docker import - tools""";

    private final Internet internet;
    private final LabClient api;

    DockerIT(Internet internet) {
        this.internet = internet;
        api = internet.server().api();
    }

    /** Has a longer deadline than the lab's usual calls. */
    private String firepit(String... arguments) {
        return CommandResult.of(internet.server().command(arguments), new byte[0], Deadlines.BOOT)
                .succeeded()
                .stdout();
    }

    private String bash(LabSandbox sandbox, String script) {
        return firepit("exec", sandbox.id(), "--", "bash", "-ec", script);
    }

    @Test
    void containersTrustTheGatewayObeyThePolicyAndComeBackAfterABoot() {
        try (var sandbox = api.sandbox(
                firepit("create", "--template", "docker", "--allow", "a.test").strip())) {
            bash(sandbox, IMPORT_TOOLS);
            internet.takeEvents();

            assertThat(bash(sandbox, """
                            docker run --detach --name kept --restart always tools sleep infinity >/dev/null
                            docker exec kept sh -c 'curl -sS https://a.test; wget -qO- https://a.test
                                curl -sf https://b.test || echo refused'""").lines()).containsExactly("hello from a.test", "hello from a.test", "refused");
            assertThat(internet.takeRequests()).containsExactly("GET a.test/", "GET a.test/");
            assertThat(bash(sandbox, "cat /proc/$(docker inspect --format '{{.State.Pid}}' kept)/cgroup"))
                    .startsWith("0::/workload/docker/");

            assertThat(bash(sandbox, """
                            printf 'FROM tools\\nRUN curl -sS https://a.test >/page' | docker build -qt built - >/dev/null
                            docker run --rm -e SSL_CERT_FILE=/mine built sh -c 'read p </page; echo $p $SSL_CERT_FILE'""")).isEqualTo("hello from a.test /mine\n");
            assertThat(bash(sandbox, "docker inspect built; docker export $(docker create built sh) | tar -t"))
                    .contains("page")
                    .doesNotContain("firepit");

            String disk = firepit("checkpoint", sandbox.id(), "--disk").strip();
            firepit("rollback", "--no-save", sandbox.id(), disk);
            assertThat(bash(sandbox, "docker ps --format '{{.Names}}'")).isEqualTo("kept\n");
        }
    }

    /** Tenants could have a template of this name before it was built in. */
    @Test
    void aTenantsOwnTemplateOfThatNameComesFirstUntilItIsDeleted() {
        assertThat(api.delete("/templates/docker").expect(400).json().toString())
                .contains("comes with Firepit");
        String archive = LabBuild.upload(api, LabImage.busybox().ociArchive().bytes());
        LabBuild.start(api, Map.of("template", "docker", "archive", archive, "memoryMib", 192))
                .awaitReady();

        try (var sandbox = api.create(Map.of("template", "docker"))) {
            sandbox.sh("test ! -e /etc/debian_version");
        }
        assertThat(builtInFlags()).containsExactly(false);

        api.delete("/templates/docker").expect(204);
        assertThat(builtInFlags()).containsExactly(true);
    }

    private List<Boolean> builtInFlags() {
        return api.items("/templates").stream()
                .filter(template -> template.path("name").asText().equals("docker"))
                .map(template -> template.path("builtIn").asBoolean())
                .toList();
    }
}
