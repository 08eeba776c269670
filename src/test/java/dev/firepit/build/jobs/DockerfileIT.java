package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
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
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Dockerfiles, built with the command line. */
@ExtendWith(Lab.class)
@Tag("heavy")
class DockerfileIT {
    private static final String STAGES = """
            ARG BASE
            FROM $BASE AS tools
            ARG WHO=nobody
            RUN --mount=type=cache,target=/cache mkdir -p /out/sub && echo "made by $WHO" > /out/sub/made && chown -R 7:8 /out && ln -s sub/made /out/link

            FROM $BASE AS unused
            RUN exit 1

            FROM $BASE
            LABEL purpose=test
            ENV ONE=1 TWO="2 and ${ONE:-no one}"
            ENV OLD the old form
            WORKDIR /app
            COPY --from=tools /out /out/link ./tools/
            COPY --chown=42 --chmod=600 *.txt notes/
            COPY src .
            ADD packed.tar.xz not-a-tar.gz /added/
            COPY <<EOF /etc/greeting
            hello, $OLD
            EOF
            RUN <<EOF
            #!/bin/sh
            echo "$ONE" > from-script
            EOF
            USER 42
            SHELL ["/bin/env", "VIA=shell", "sh", "-c"]
            RUN echo "$VIA $(id -u) \\
                continued" > /tmp/last
            CMD ["sh"]
            """;

    @TempDir
    Path folder;

    private final Internet internet;
    private final LabServer server;

    DockerfileIT(Internet internet) {
        this.internet = internet;
        server = internet.server();
    }

    private void write(String name, String text) throws IOException {
        Files.createDirectories(folder.resolve(name).getParent());
        Files.writeString(folder.resolve(name), text);
    }

    private CommandResult build(String name, String dockerfile, String... options) throws IOException {
        write("Dockerfile", dockerfile);
        return server.cli(Stream.concat(Stream.of("template", "build", name, folder.toString()), Stream.of(options))
                .toArray(String[]::new));
    }

    /** The lines whose steps came from the cache; 0 stands for the final boot. */
    private static List<Integer> cached(CommandResult build) {
        return Pattern.compile("==> (?:line (\\d+),|booting).*\n    cached")
                .matcher(build.succeeded().stderr())
                .results()
                .map(found -> Integer.valueOf(Objects.requireNonNullElse(found.group(1), "0")))
                .toList();
    }

    @Test
    void everyInstructionWorksAndAnEditRebuildsFromItsStep() throws IOException {
        String[] args = {
            "--build-arg",
            "BASE=http://" + Registries.OPEN + internet.registries().push("busybox", LabImage.busybox()),
            "--build-arg",
            "WHO=me",
            "--build-secret",
            "id=key,src=" + folder.resolve("secret.txt")
        };
        for (String name : List.of(
                "a.txt", "b.txt", "secret.txt", "src/main.sh", "src/deep/x.log", "src/deep/keep.log", "not-a-tar.gz")) {
            write(name, name);
        }
        write(".dockerignore", "secret.txt\r\n**/*.log\r\n!src/deep/keep.log\r\n");
        Files.createSymbolicLink(folder.resolve("src/link"), Path.of("main.sh"));
        Files.write(
                folder.resolve("packed.tar.xz"),
                new LabTar().as(5, 6).file("inner/file", "unpacked").packed("xz"));

        String built = build("stages", STAGES, args).succeeded().stdout().strip();
        try (var sandbox = server.api().create(Map.of("template", built))) {
            assertThat(
                            sandbox.sh(
                                    "echo \"$(id -u) $PWD $TWO|$OLD|$WHO\"; cat /etc/greeting from-script /tmp/last tools/link /added/inner/file /added/not-a-tar.gz"))
                    .isEqualTo(
                            "42 /app 2 and no one|the old form|\nhello, the old form\n1\nshell 42     continued\nmade by me\nunpackednot-a-tar.gz");
            assertThat(sandbox.sh("find . /added/inner/file ! -type d | sort | xargs stat -c '%n %a %u:%g'")
                            .lines())
                    .containsExactly(
                            "./deep/keep.log 644 0:0",
                            "./from-script 644 0:0",
                            "./link 777 0:0",
                            "./main.sh 644 0:0",
                            "./notes/a.txt 600 42:42",
                            "./notes/b.txt 600 42:42",
                            "./tools/link 644 7:8",
                            "./tools/sub/made 644 7:8",
                            "/added/inner/file 644 5:6");
        }

        write("secret.txt", "changed, but ignored");
        write("a.txt", "a.txt");
        String asSavedOnWindows = "\ufeff"
                + STAGES.replace("COPY", "copy")
                        .replace("FROM", "from")
                        .replace("ENV OLD the old form", "env OLD=\"the old form\"")
                        .replace("\\\n", "\\\n# a comment\n")
                        .replace("\n", "\r\n");
        assertThat(cached(build("stages", asSavedOnWindows, args)))
                .containsExactly(2, 4, 13, 14, 15, 16, 17, 18, 21, 27, 0);

        write("src/main.sh", "edited");
        assertThat(cached(build("stages", STAGES, args))).containsExactly(2, 4, 13, 14, 15);

        String failing = "RUN --mount=type=secret,id=key,uid=42 cat /run/secrets/key; echo the last words >&2; exit 7";
        CommandResult failed = build("stages", STAGES + failing, args);
        assertThat(failed.exitCode()).isEqualTo(1);
        assertThat(failed.stderr())
                .containsPattern("(?s)firepit: line 30, RUN --mount.*exited with status 7.*the last words")
                .contains("  | ****\n")
                .doesNotContain("but ignored");
        assertThat(server.cli("run", "--template", "stages", "--", "cat", "main.sh")
                        .succeeded()
                        .stdout())
                .isEqualTo("edited");
        assertThat(server.cli("template", "inspect", "stages").succeeded().stdout())
                .contains("TWO=2 and no one", "failed", built.substring("stages:".length()));
        CommandResult logs = server.cli("template", "logs", "stages");
        assertThat(logs.stdout()).contains("  | the last words");
        assertThat(logs.stderr()).contains("line 30", "exited with status 7");
        assertThat(logs.exitCode()).isEqualTo(1);
        server.cli("template", "logs", built).succeeded();
    }

    @Test
    void stepsReachOnlyWhatIsAllowedAndEverySandboxFindsItsServerListening() throws IOException {
        // The import has a gateway of its own, which must not replace that of the VM that is running the steps.
        String dockerfile =
                """
                FROM base
                WORKDIR /site
                COPY --from=http://%s /bin/busybox /tmp/
                RUN curl -sSf https://a.test > index.html && ! curl -sf https://b.test \\
                    && python3 -c "import urllib.request as web; web.urlopen('https://a.test')" && id -un >> index.html
                """.formatted(Registries.OPEN + internet.registries().push("busybox", LabImage.busybox()));
        build(
                        "site",
                        dockerfile,
                        "--allow",
                        "a.test",
                        "--start",
                        "date +%N >> ~/starts; exec python3 -m http.server 8000",
                        "--ready",
                        "curl -sf localhost:8000")
                .succeeded();
        assertThat(internet.takeRequests()).containsExactly("GET a.test/", "GET a.test/");
        try (var one = server.api().create(Map.of("template", "site"));
                var two = server.api().create(Map.of("template", "site"))) {
            assertThat(one.sh("curl -sSf localhost:8000; id -un"))
                    .contains("hello from a.test")
                    .endsWith("root\nuser\n");
            assertThat(one.sh("cat ~/starts")).hasLineCount(1).isNotEqualTo(two.sh("cat ~/starts"));
            assertThat(one.exec(Map.of("shell", "curl -sf https://a.test"))
                            .path("exitCode")
                            .asInt())
                    .isNotZero();
        }
    }

    @Test
    @Tag("long")
    void aWholeRootIsAddedToScratchAndSquashed() throws IOException {
        Files.write(
                folder.resolve("root.tar.gz"),
                LabTar.busybox()
                        .folder("usr/lib", 0755)
                        .link("lib", "usr/lib")
                        .file("etc/hostname", "theirs")
                        .folder("dev/pts", 0755)
                        .packed("gzip"));
        write("app", "copied");
        write("key", "a secret");
        String dockerfile = """
                FROM scratch AS whole
                ADD root.tar.gz /
                RUN mkdir -m 770 /run/server
                FROM scratch AS out
                COPY app /
                WORKDIR /run/lock
                FROM scratch
                COPY --from=whole / /
                COPY --from=out / /copied/
                RUN --mount=type=tmpfs,target=/run --mount=type=secret,id=key \\
                    --mount=from=out,target=/mounted --mount=from=whole,target=/whole,rw \\
                    test -s /run/secrets/key && ! touch /mounted/new && cd /whole \\
                    && for path in lost+found proc sys dev run/firepit etc/hosts usr/lib/modules; do ! test -e $path || exit 1; done \\
                    && echo tree: $(find /copied /mounted | sort)
                COPY app .
                USER 1001
                """;
        String secret = "--build-secret=id=key,src=" + folder.resolve("key");
        assertThat(build("squashed", dockerfile, secret, "--start", "cat app > /run/server/started")
                        .succeeded()
                        .stderr())
                .contains(
                        "| tree: /copied /copied/app /copied/run /copied/run/lock /mounted /mounted/app /mounted/run /mounted/run/lock\n");
        build("child", "FROM squashed", "--ready", "test -s /run/server/started")
                .succeeded();
        assertThat(server.cli(
                                "run",
                                "--template",
                                "child",
                                "--",
                                "sh",
                                "-c",
                                "readlink /lib; id -g; cat /run/server/started")
                        .succeeded()
                        .stdout())
                .isEqualTo("usr/lib\n0\ncopied");
    }

    @Test
    void aContextThatUnpacksBeyondTheLimitIsRefused() {
        IntStream.range(0, 11)
                .forEach(i -> CommandResult.of("truncate", "--size=2000M", folder + "/hole" + i)
                        .succeeded());
        String upload = LabBuild.upload(
                server.api(),
                CommandResult.of("tar", "-cS", "--format=posix", "-C", folder.toString(), ".")
                        .succeeded()
                        .stdoutBytes());
        var request = Map.of("template", "bomb", "dockerfile", "FROM base\nCOPY hole0 .", "context", upload);
        assertThat(LabBuild.start(server.api(), request).awaitFailure()).contains("over the size limit");
    }

    @Test
    void aCheckJudgesTheFileAndItsContextAndBuildsNothing() throws IOException {
        String dockerfile =
                "FROM python\nCOPY app.py $HOME/\nRUN --mount=type=secret,id=pip,required --mount=src=lock,dst=l x";
        write("Dockerfile", dockerfile);
        CommandResult lacking = server.cli("template", "build", "--check", folder.toString());
        assertThat(lacking.exitCode()).isEqualTo(1);
        assertThat(lacking.stderr()).contains("line 3", "'/lock' isn't among the build's files");

        write("lock", "");
        assertThat(LabClient.parse(build("checked", dockerfile, "--check", "--json")
                        .succeeded()
                        .stdout()))
                .isEqualTo(LabClient.parse("""
                        {"stages": 1, "bases": ["python"], "usesContext": true,
                         "buildSecrets": [{"id": "pip", "required": true}], "uncheckedLines": [2]}
                        """))
                .isEqualTo(server.api()
                        .post("/builds/check", Map.of("dockerfile", dockerfile))
                        .expect(200)
                        .json());
        server.api().get("/templates/checked").expect(404);
    }

    @Test
    @Tag("long")
    void theTriggersAndTheShellOfAnImageOrATemplateApplyToItsChildAlone() throws IOException {
        var config = Map.of("OnBuild", List.of("COPY app /app"), "Shell", List.of("/bin/env", "VIA=image", "sh", "-c"));
        String image = Registries.OPEN
                + internet.registries().push("onbuild", new LabImage("amd64", config).layer(LabTar.busybox(), "gzip"));
        write("app", "first");
        build("parent", "FROM http://" + image + "\nONBUILD RUN echo \" $VIA\" >>/app")
                .succeeded();
        write("app", "second");
        assertThat(build("heir", "FROM parent\nRUN cat /app; exit 7").stderr())
                .endsWith("its output ends:\nfirst image\n");
        server.cli("template", "rm", "parent", "heir").succeeded();
    }

    @Test
    @Tag("long")
    void aStepThatIsKilledForMemorySaysSo() throws IOException {
        assertThat(build("hungry", "FROM base\nRUN tail /dev/zero || exit 2", "--memory", "256")
                        .stderr())
                .contains("line 2", "status 2, and a process was killed for lack of memory; raise --memory");
        server.cli("template", "rm", "hungry").succeeded();
    }

    @Test
    void whatCannotBeBuiltIsRefusedByItsLine() throws IOException {
        assertThat(build("refused", "FROM base\n\nRUN --device=gpu true").stderr())
                .contains("line 3: RUN --device isn't supported");
        assertThat(build("refused", "FROM base\nRUN true\nCOPY missing /").stderr())
                .contains("line 3, COPY missing /")
                .doesNotContain("==>");
        var lacksSecret =
                Map.of("template", "refused", "dockerfile", "FROM base\nRUN --mount=type=secret,id=a,required x");
        assertThat(server.api().post("/builds", lacksSecret).expect(400).text())
                .contains("line 2: the build secret 'a' is required");
        assertThat(build("refused", "FROM base\nCOPY missing /").stderr())
                .contains("line 2, COPY missing /: 'missing' isn't among the build's files");
        assertThat(build("refused", "FROM base", "--target", "nosuch").stderr()).contains("no stage named 'nosuch'");
        assertThat(build("refused", "FROM --platform=linux/arm64 base").stderr())
                .contains("line 1", "use linux/amd64");
        assertThat(build("base", "FROM base").stderr()).contains("comes with Firepit");
        assertThat(server.cli("template", "rm", "refused").succeeded().stdout()).isEqualTo("refused\n");
        assertThat(server.cli("template", "ls").succeeded().stdout()).doesNotContain("refused");
    }
}
