package dev.firepit.http.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What the built-in base template offers inside a guest. */
@ExtendWith(Lab.class)
@Tag("heavy")
class BaseTemplateIT {
    private final LabSandbox sandbox;

    BaseTemplateIT(LabSandbox sandbox) {
        this.sandbox = sandbox;
    }

    @Test
    void guestRunsAKernelOfItsOwn() throws IOException {
        String bootId = "/proc/sys/kernel/random/boot_id";

        assertThat(sandbox.run("uname", "-r")).contains("cloud-amd64");
        assertThat(sandbox.run("cat", bootId)).isNotEqualTo(Files.readString(Path.of(bootId)));
    }

    @Test
    void newSandboxesHaveTheTimeAndTheirOwnEntropyNameAndDisk() {
        try (var first = sandbox.api().create();
                var second = sandbox.api().create()) {
            assertThat(sandbox.api().get(first.path("/processes")).json().path("items"))
                    .isEmpty();
            String[] random = {"od", "-An", "-N32", "-tx1", "/dev/urandom"};
            assertThat(first.run(random)).isNotEqualTo(second.run(random));

            long before = Instant.now().toEpochMilli();
            long guest = Long.parseLong(second.run("date", "+%s%3N").strip());
            assertThat(guest).isBetween(before - 1000, Instant.now().toEpochMilli() + 1000);

            assertThat(first.run("uname", "-n")).isEqualTo(first.id() + "\n");
            assertThat(second.run("uname", "-n")).isEqualTo(second.id() + "\n");
            assertThat(first.run("cat", "/etc/machine-id")).isNotEqualTo(second.run("cat", "/etc/machine-id"));
            first.run("touch", "mine");
            second.run("test", "!", "-e", "mine");
        }
    }

    @Test
    void itIsDebian13AndAptKnowsNoOtherRelease() {
        assertThat(sandbox.run("cat", "/etc/debian_version")).startsWith("13.");
        assertThat(sandbox.sh("find /etc/apt -path '*/sources.list*' -type f -exec cat {} +"))
                .contains("trixie-security")
                .doesNotContain("bookworm");
    }

    @Test
    void nodeIsALongTermReleaseWithOpenSslAndIcu() {
        String script = """
                [!!process.release.lts, crypto.randomUUID().length, (1234.5).toLocaleString('de')].join(' ')""";

        assertThat(sandbox.run("node", "--print", script)).isEqualTo("true 36 1.234,5\n");
    }

    @Test
    void rsyncRipgrepJqAndUvRun() {
        assertThat(sandbox.sh("""
                        set -e; cd %s; mkdir from; echo '{"a": 42}' >from/file; rsync -a from/ to
                        rg --no-filename 42 to | jq .a; uv --version
                        """.formatted(sandbox.newFolder()))).startsWith("42\nuv ");
    }

    @Test
    void sudoNeedsNoPasswordAndHasNoComplaint() {
        JsonNode result = sandbox.exec(Map.of("argv", List.of("sudo", "id", "-u")));

        assertThat(result.path("stdout").asText()).isEqualTo("0\n");
        assertThat(result.path("stderr").asText()).isEmpty();
    }

    @Test
    void localeIsUtf8WithOrWithoutAShell() {
        assertThat(sandbox.run("locale", "charmap")).isEqualTo("UTF-8\n");
        assertThat(sandbox.sh("text=€; echo ${#text}; python -c 'print(\"€\", 6*7)'"))
                .isEqualTo("1\n€ 42\n");
    }

    @Test
    void pipInstallsAPackageAndItsCommand() {
        String folder = sandbox.newFolder();
        write(folder + "/labtool.py", "def main(): print('from pip')");
        write(folder + "/labtool-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: labtool\nVersion: 1\n");
        write(folder + "/labtool-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
        write(folder + "/labtool-1.dist-info/entry_points.txt", "[console_scripts]\nlabtool = labtool:main\n");
        write(folder + "/labtool-1.dist-info/RECORD", "");
        // Debian has a package of this name, and pip must be able to install another version over it.
        write(folder + "/wheel-99.dist-info/METADATA", "Metadata-Version: 2.1\nName: wheel\nVersion: 99\n");

        sandbox.sh("""
                cd %s && python3 -m zipfile -c labtool-1-py3-none-any.whl labtool.py labtool-1.dist-info &&
                cp labtool-1.dist-info/{WHEEL,RECORD} wheel-99.dist-info &&
                python3 -m zipfile -c wheel-99-py3-none-any.whl wheel-99.dist-info &&
                pip install --no-index --disable-pip-version-check *.whl
                """.formatted(folder));

        assertThat(sandbox.run("labtool")).isEqualTo("from pip\n");
    }

    @Test
    @Tag("long")
    void npmInstallsAGlobalCommand() {
        String folder = sandbox.newFolder();
        write(folder + "/package.json", "{\"name\": \"labcli\", \"version\": \"1.0.0\", \"bin\": \"cli.js\"}");
        write(folder + "/cli.js", "#!/usr/bin/env node\nconsole.log('from npm')\n");

        sandbox.run("npm", "install", "-g", "--offline", "--no-audit", "--no-update-notifier", folder);

        assertThat(sandbox.run("labcli")).isEqualTo("from npm\n");
    }

    @Test
    void makeBuildsACProgram() {
        String folder = sandbox.newFolder();
        write(folder + "/hello.c", "#include <stdio.h>\nint main(void) { puts(\"from gcc\"); }\n");

        sandbox.run("make", "-C", folder, "CC=gcc", "hello");

        assertThat(sandbox.run(folder + "/hello")).isEqualTo("from gcc\n");
    }

    @Test
    void gitCommitsAndCurlFetches() {
        String folder = sandbox.newFolder();

        assertThat(sandbox.sh("""
                        cd %s && git init -q && echo text >file && git add file &&
                        git -c user.name=Lab -c user.email=lab@example.org commit -qm first &&
                        git log --format=%%s && curl -sS file://$PWD/file
                        """.formatted(folder))).isEqualTo("first\ntext\n");
    }

    private void write(String path, String text) {
        sandbox.api()
                .put(sandbox.path("/files?path=" + path), text.getBytes(UTF_8))
                .expect(200);
    }
}
