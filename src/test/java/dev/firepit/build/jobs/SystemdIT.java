package dev.firepit.build.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTar;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A template boots with systemd. The image is made of the systemd that this host has. */
@ExtendWith(Lab.class)
@Tag("long")
class SystemdIT {
    /** Prints a tar of systemd's packages and the libraries that they need. */
    private static final String PACK = """
            set -euo pipefail
            files=$(dpkg -L systemd libsystemd-shared | grep -E '^/(usr/)?(bin|lib)/' | sed -E 's#^(/usr)?/#/usr/#')
            libraries=$(ldd /usr/lib/systemd/systemd /usr/bin/systemctl | grep -oE '/[^ :]*\\.so[^ :]*' |
                sed -E 's#^(/usr)?/#/usr/#' | sort -u)
            printf '%s\\n' /lib /lib64 $files $libraries $(realpath $libraries) | sort -u |
                tar -c --no-recursion --ignore-failed-read -T - 2>/dev/null
            """;

    private static final String DOCKERFILE = """
            FROM systemd-base
            ADD systemd.tar /
            RUN mkdir -p /etc/systemd/system /var && echo root:x:0:0::/:/bin/sh >/etc/passwd && echo root:x:0: >/etc/group \\
                && echo ID=lab >/etc/os-release
            """;

    private static final String UNIT = """
            [Service]
            ExecStart=/bin/sh -c 'echo web is up; echo served >/run/index.html; exec httpd -f -p 8080 -h /run'
            [Install]
            WantedBy=multi-user.target
            """;

    @Test
    void anEnabledServiceSurvivesARebootAndTheAgentIsOutOfReach(LabServer server) {
        assumeTrue(Files.exists(Path.of("/usr/lib/systemd/systemd")), "this host has no systemd to copy");
        LabClient api = server.api();
        byte[] systemd = CommandResult.of("bash", "-c", PACK).succeeded().stdoutBytes();
        String archive = LabBuild.upload(api, LabImage.busybox().dockerArchive().bytes());
        LabBuild.start(api, Map.of("template", "systemd-base", "archive", archive))
                .awaitReady();
        String context = LabBuild.upload(
                api, new LabTar().file("systemd.tar", 0644, systemd).bytes());
        LabBuild build = LabBuild.start(
                api, Map.of("template", "systemd", "dockerfile", DOCKERFILE, "context", context, "systemd", true));
        try (var sandbox = build.create()) {
            check(sandbox);
        } finally {
            api.delete("/templates/systemd").expect(204);
            api.delete("/templates/systemd-base").expect(204);
        }
    }

    static void check(LabSandbox sandbox) {
        assertThat(sandbox.sh("cat /proc/1/comm /etc/hostname")).isEqualTo("systemd\n" + sandbox.id() + "\n");
        sandbox.upload("/etc/systemd/system/web.service", UNIT.getBytes(UTF_8));
        sandbox.sh("systemctl enable --now web");
        String ask = "until wget -qO- 127.0.0.1:8080; do sleep 0.2; done";
        assertThat(sandbox.sh(ask)).isEqualTo("served\n");
        assertThat(sandbox.download("/run/index.html")).asString().isEqualTo("served\n");
        Deadlines.eventually().until(() -> sandbox.sh("journalctl -u web").contains("web is up"));

        // A command's pid is the one that the guest's programs see, and what they mount is seen by file calls.
        int pid = sandbox.start("sleep", "4321");
        assertThat(sandbox.sh("tr '\\0' ' ' </proc/%d/cmdline".formatted(pid))).isEqualTo("sleep 4321 ");
        sandbox.api().delete(sandbox.path("/processes/" + pid)).expect(204);
        sandbox.sh("mkdir /m && mount -t tmpfs m /m && echo mounted >/m/file");
        assertThat(sandbox.download("/m/file")).asString().isEqualTo("mounted\n");

        sandbox.sh("! grep -qs '^/init' /proc/[0-9]*/cmdline && test ! -e /sys/fs/cgroup/workload && kill -9 -1");
        sandbox.suspend();
        sandbox.resume();
        sandbox.sh("(sleep 1; systemctl reboot) >/dev/null 2>&1 &");
        Deadlines.eventually()
                .atMost(Deadlines.BOOT)
                .until(() -> sandbox.state().equals("failed"));
        assertThat(sandbox.get().path("failure").asText()).contains("rebooted");
        assertThat(sandbox.resume().path("notice").asText()).doesNotContain("failed");
        assertThat(sandbox.sh("systemctl is-active web; " + ask)).isEqualTo("active\nserved\n");
    }
}
