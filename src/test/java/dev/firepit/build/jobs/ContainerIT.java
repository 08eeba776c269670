package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTar;
import dev.firepit.lab.Registries;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What the kernel's modules make possible inside a sandbox. */
@ExtendWith(Lab.class)
class ContainerIT {
    @Test
    void runcRunsAContainerOnOverlayfs(LabClient api) throws IOException {
        try (var sandbox = api.create()) {
            sandbox.upload("runc", Files.readAllBytes(Registries.program("usr/sbin/runc")));
            sandbox.upload("layer.tar", LabTar.busybox().bytes());
            var script = Map.of("user", "root", "cwd", "/home/user", "shell", """
                    set -e; chmod +x runc; mkdir lower upper work rootfs; tar -xf layer.tar -C lower
                    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay rootfs
                    ./runc spec
                    sed -i 's/"terminal": true/"terminal": false/; s/"readonly": true/"readonly": false/' config.json
                    echo 'echo $$ $(hostname) | tee /written' | ./runc run one
                    cat upper/written""");
            JsonNode result = sandbox.exec(script);
            assertThat(result.path("stdout").asText()).as("%s", result).isEqualTo("1 runc\n1 runc\n");
        }
    }

    @Test
    void aFuseFilesystemMounts(LabSandbox sandbox) {
        String script =
                "exec 3<>/dev/fuse; mkdir /tmp/fuse; mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 lab /tmp/fuse;"
                        + " dd bs=64K count=1 status=none <&3 | od -An -tu4 -j4 -N4; exec 3>&-; umount -ic /tmp/fuse";
        // The kernel's first request to a new filesystem is FUSE_INIT.
        assertThat(sandbox.run("sudo", "bash", "-ec", script).strip()).isEqualTo("26");
    }
}
