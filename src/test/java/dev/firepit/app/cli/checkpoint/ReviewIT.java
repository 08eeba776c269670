package dev.firepit.app.cli.checkpoint;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Reply;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Taking a sandbox's work out while it stays suspended: as a patch, into a local folder, and file by file. */
@ExtendWith(Lab.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ReviewIT {
    private static final String PROJECT = "/home/user/w";

    // Both scripts run in the sandbox, and again on the host to make the trees that the results are compared with.
    private static final String BEFORE = """
            mkdir -p gone/sub was-folder; seq 30 >edited; printf 'a\\r\\nb' >crlf; printf '\\0old' >binary
            for f in moded was-file now-link gone/sub/f was-folder/f 'a b'; do echo old >"$f"; done
            : >was-empty; ln -s aaa link; ln -s aaa was-link; printf '*.log\\n/build/\\n' >.gitignore
            """;
    private static final String WORK = """
            sed -i '2s/$/!/; 28d' edited; printf 'a\\r\\nc' >crlf; seq 999 | tr 5 '\\0' >binary; chmod +x moded
            rm -r gone was-file was-folder link now-link was-link was-empty; ln -s bbb/ link; ln -s edited now-link
            ln -s /etc was-folder; mkdir was-file; echo new | tee was-file/f was-link 'a b' é $'odd\\xff' >$'x\\n+++ "y'
            : >empty; printf '#!/bin/sh\\n\\033[2J' >run; chmod +x run
            """;
    private static final String NOISE = """
            mkdir -p .git build was-file/cache; touch .git/HEAD build/out was-file/a.log was-file/cache/x
            echo cache >was-file/.gitignore; truncate -s 33M big.tmp; ln -s /home/user/w/edited ../absolute
            sudo sh -c 'umask 77; echo hush >/home/user/private'
            """;
    private static final String TREE =
            "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; find . -type f -exec sha1sum {} + | sort";

    private LabServer server;
    private LabClient api;
    private LabSandbox sandbox;
    private String before;

    @BeforeAll
    void workAndSuspend(LabServer shared) {
        server = shared;
        api = server.api();
        sandbox = api.create(Map.of("policy", Map.of("wakeOnRequest", true)));
        sandbox.run("bash", "-ec", "mkdir w; cd w\n" + BEFORE);
        before = sandbox.checkpoint(Map.of("kind", "disk"));
        sandbox.run("bash", "-ec", "cd w\n" + WORK + NOISE);
        sandbox.suspend();
    }

    @AfterAll
    void itNeverWoke() {
        try (var _ = sandbox) {
            api.delete("/checkpoints/" + before).expect(204);
            assertThat(sandbox.state()).isEqualTo("suspended");
        }
    }

    @Test
    void gitAppliesThePatchInBothDirections(@TempDir Path expected, @TempDir Path copy) {
        byte[] patch = diff("--patch").succeeded().stdoutBytes();
        bash(copy, BEFORE, patch);

        assertThat(bash(copy, "git apply\n" + TREE, patch)).isEqualTo(bash(expected, BEFORE + WORK + TREE, patch));
        assertThat(new String(patch, ISO_8859_1))
                .contains("@@ -1,5 +1,5 @@\n 1\n-2\n+2!\n 3\n", "GIT binary patch\n", "+++ \"b/x\\012+++ \\042y\"\n");
        assertThat(bash(copy, "git apply -R --exclude='was-f*'; cat edited crlf binary", patch))
                .endsWith("28\n29\n30\na\r\nb\0old");
    }

    @Test
    void applyBringsTheWorkIntoAFolderButNotOverALocalChange(@TempDir Path expected, @TempDir Path copy) {
        String changed = bash(copy, BEFORE + "echo mine >>edited\n" + TREE, new byte[0]);

        CommandResult refused = diff("--apply=" + copy);

        assertThat(refused.exitCode()).isNotZero();
        assertThat(refused.stderr()).contains("nothing was changed", "edited differs here");
        assertThat(bash(copy, TREE, new byte[0])).isEqualTo(changed);

        bash(copy, "seq 30 >edited", new byte[0]);

        assertThat(diff("--apply=" + copy).succeeded().stdout())
                .contains("C edited\n", "D gone/sub/f\n", "A x\\n+++ \"y\n");
        assertThat(bash(copy, TREE, new byte[0])).isEqualTo(bash(expected, BEFORE + WORK + TREE, new byte[0]));
    }

    @Test
    void aPatchThatCannotBeWholeIsRefused() {
        String route = sandbox.path("/diff?since=" + before + "&path=" + PROJECT);

        assertThat(api.get(route + "&format=patch")
                        .problem(413, "too_large")
                        .path("detail")
                        .asText())
                .contains("big.tmp");
        api.get(route + "&format=patch&exclude=*.tmp&limit=3").problem(413, "too_large");
        api.get(route + "&format=html").problem(400, "invalid_request");
        api.get(route + "&exclude=./build").problem(400, "invalid_request");
    }

    @Test
    void theFilesOfASuspendedSandboxAndOfACheckpointCanBeRead(@TempDir Path copy) {
        // An absolute link leads into the sandbox's disk, and not into that of the VM that reads it.
        assertThat(asleep("", "absolute").expect(200).text()).startsWith("1\n2!\n");
        asleep("", "private").problem(403, "permission_denied");
        assertThat(asleep("/list", "w/was-file").expect(200).json().findValuesAsText("owner"))
                .containsOnly("user");

        server.cli("cp", "--no-wake", "-u", "root", sandbox.id() + ":/home/user/private", copy.toString())
                .succeeded();
        server.cli("cp", "--checkpoint", before + ":w/gone", copy.toString()).succeeded();

        assertThat(copy.resolve("private")).hasContent("hush");
        assertThat(copy.resolve("gone/sub/f")).hasContent("old");
    }

    private Reply asleep(String action, String path) {
        return api.get(sandbox.path("/files" + action + "?wake=false&path=" + path));
    }

    private CommandResult diff(String option) {
        return server.cli(
                "diff",
                before,
                sandbox.id(),
                "--path",
                PROJECT,
                "--gitignore",
                "--exclude",
                "*.tmp",
                "--exclude",
                "/*/.gitignore",
                option);
    }

    private static String bash(Path folder, String script, byte[] input) {
        var shell = new ProcessBuilder(List.of("bash", "-ec", script)).directory(folder.toFile());
        shell.environment().put("GIT_CEILING_DIRECTORIES", String.valueOf(folder.getParent()));
        return CommandResult.of(shell, input, Deadlines.STEP).succeeded().stdout();
    }
}
