package dev.firepit.app.cli.copy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.app.cli.RunningCli;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Tests {@code cp} against a real sandbox. */
@ExtendWith(Lab.class)
class CopyIT {
    @Test
    void unreadableFileHalfWayIsExplained(LabServer server, LabSandbox sandbox, @TempDir Path local) {
        String remote = sandbox.newFolder();
        sandbox.sh("cd %s; mkdir inner; install -m 0 /dev/null inner/locked".formatted(remote));
        String source = sandbox.id() + ":" + remote;

        CommandResult failed = server.cli("cp", source, local.toString());

        assertThat(failed.exitCode()).isEqualTo(1);
        assertThat(failed.stderr()).contains("unreadable or changed", "-u root");
        assertThat(server.log()).contains("no permission for '" + remote + "/inner/locked'");
        server.cli("cp", "-u", "root", source, local.toString()).succeeded();
    }

    @Test
    void fileGoesIntoATarWholeWhateverSizeItClaims(LabServer server, LabSandbox sandbox) {
        String large = sandbox.newFolder() + "/large";
        sandbox.run("truncate", "-s", "17M", large);

        String printed = RunningCli.bash(server, """
                set -o pipefail
                firepit cp "$1:/proc/sys/kernel/ostype" - | tar -xO
                firepit cp "$1:/sys/class/net/lo/mtu" - | tar -xO
                firepit cp "$1:$2" - | tar -xO | wc -c
                """, sandbox.id(), large);

        assertThat(printed.lines()).containsExactly("Linux", "65536", Integer.toString(17 << 20));
    }

    @Test
    void aTreeComesBackAsItWent(LabServer server, LabSandbox sandbox, @TempDir Path local) {
        String remote = sandbox.newFolder();

        String printed = RunningCli.bash(server, """
                cd "$1"
                mkdir -p tree/empty 'tree/a b'
                head -c 2M /dev/urandom > 'tree/a b/é?&%.bin'
                install -m 751 /dev/null tree/tool
                ln -s /no/such/file tree/link
                chmod 750 tree
                list() { (cd "$1" && find . -printf '%p %y %m %l\\n' | sort); }

                firepit cp tree "$2"
                firepit cp "$2/tree" back
                diff -r --no-dereference tree back
                diff <(list tree) <(list back)

                firepit cp tree/tool "$2/renamed"
                firepit cp "$2/renamed" .
                stat -c %a renamed

                firepit cp "$2/tree/." - | tee contents.tar | tar -t | sort
                firepit cp - "$2" < contents.tar
                """, local.toString(), sandbox.id() + ":" + remote);

        assertThat(printed.lines()).containsExactly("751", "a b/", "a b/é?&%.bin", "empty/", "link", "tool");
        assertThat(sandbox.run("stat", "-c", "%U %a", remote + "/tool", remote + "/tree"))
                .isEqualTo("user 751\nuser 750\n");
    }
}
