package dev.firepit.http.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.Registries;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** E2B's own clients, as {@code scripts/lib/e2b.sh} installs them, with the tests in {@code src/test/e2b}. */
@ExtendWith(Lab.class)
@Tag("heavy")
class E2bClientsIT {
    @TempDir
    Path home;

    private final Internet internet;
    private E2bClients clients;

    E2bClientsIT(Internet internet) {
        this.internet = internet;
    }

    @BeforeEach
    void pointAtTheServer() {
        clients = E2bClients.of(internet.server(), home);
    }

    private CommandResult run(String... command) {
        return clients.run(Deadlines.BOOT, command);
    }

    private CommandResult cli(String... words) {
        return run(Stream.concat(Stream.of("node", "node_modules/.bin/e2b", "sandbox"), Stream.of(words))
                .toArray(String[]::new));
    }

    @Test
    void javascriptOverTls() {
        clients.useScheme("https");
        javascript();
    }

    @Test
    @Tag("long")
    void javascriptOverPlainHttp() {
        javascript();
    }

    private void javascript() {
        CommandResult run = run("node", "--test", "--test-reporter=spec", "sdk.test.js");
        assertThat(run.exitCode()).as(run.stdout() + run.stderr()).isZero();
        assertThat(run.stdout()).containsPattern("pass \\d\\d");
        assertThat(internet.takeEvents("http"))
                .anyMatch(seen -> seen.at("/headers/authorization").asText().equals("Bearer the-next-value"));
    }

    @ParameterizedTest
    @CsvSource({"current,http", "old,https"})
    void pythonOverTheOtherScheme(String version, String scheme) {
        python(version, scheme);
    }

    @ParameterizedTest
    @CsvSource({"current,https", "old,http"})
    void python(String version, String scheme) {
        clients.useScheme(scheme);
        CommandResult run = run(
                System.getenv("FIREPIT_TEST_E2B") + "/" + version + "/bin/python", "-B", "-m", "unittest", "test_sdk");
        assertThat(run.stderr()).contains("Ran 7 tests", "\nOK");
    }

    @Test
    @Tag("long")
    void javascriptBuildsTemplates() {
        clients.variables()
                .put("LAB_IMAGE", Registries.BASIC + internet.registries().push("busybox", LabImage.busybox()));
        CommandResult run = run("node", "--test", "--test-reporter=spec", "templates.test.js");
        assertThat(run.exitCode()).as(run.stdout() + run.stderr()).isZero();
        assertThat(run.stdout()).contains("pass 2");
        assertThat(run("node", "node_modules/.bin/e2b", "template", "list")
                        .succeeded()
                        .stdout())
                .contains("js-site");
    }

    @ParameterizedTest
    @ValueSource(strings = {"current", "old"})
    void pythonBuildsTemplates(String version) {
        CommandResult run = run(
                System.getenv("FIREPIT_TEST_E2B") + "/" + version + "/bin/python",
                "-B",
                "-m",
                "unittest",
                "test_templates");
        assertThat(run.stderr()).contains("Ran 1 test", "\nOK");
    }

    @Test
    void theCommandLineAndTheNativeApiSeeOneSandbox() {
        String id = cli("create", "--detach", "base")
                .succeeded()
                .stdout()
                .replaceFirst("(?s).*?\\b(0[a-z0-9]{19})\\b.*", "$1");
        try (var sandbox = internet.server().api().sandbox(id)) {
            sandbox.upload("note", "native\n".getBytes(UTF_8));
            assertThat(cli("exec", id, "cat note").succeeded().stdout()).isEqualTo("native\n");
            assertThat(cli("list").succeeded().stdout()).contains(id);
            assertThat(cli("logs", id).succeeded().stdout()).contains("cat note");
            assertThat(cli("metrics", id).succeeded().stdout()).contains("Memory");
            cli("pause", id).succeeded();
            assertThat(sandbox.state()).isEqualTo("suspended");
            assertThat(sandbox.get().has("expiresAt")).isFalse();
            cli("resume", id).succeeded();
            assertThat(sandbox.get().has("expiresAt")).isTrue();
            cli("kill", id).succeeded();
            sandbox.api().get(sandbox.path("")).expect(404);
        }
    }
}
