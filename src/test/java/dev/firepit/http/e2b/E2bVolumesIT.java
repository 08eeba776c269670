package dev.firepit.http.e2b;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The volume classes of E2B's own SDKs, with the tests in {@code src/test/e2b}. */
@ExtendWith(Lab.class)
@Tag("heavy")
class E2bVolumesIT {
    @TempDir
    Path home;

    @ParameterizedTest
    @ValueSource(strings = {"http", "https"})
    void javascript(String scheme, LabServer server) {
        var clients = E2bClients.of(server, home);
        clients.useScheme(scheme);
        CommandResult run = clients.run(Deadlines.BOOT, "node", "--test", "--test-reporter=spec", "volumes.test.js");
        assertThat(run.exitCode()).as(run.stdout() + run.stderr()).isZero();
        assertThat(run.stdout()).contains("pass 3");
    }

    @ParameterizedTest
    @CsvSource({"current,https", "old,http"})
    void python(String version, String scheme, LabServer server) {
        var clients = E2bClients.of(server, home);
        clients.useScheme(scheme);
        String python = clients.folder().resolve(version + "/bin/python").toString();
        CommandResult run = clients.run(Deadlines.BOOT, python, "-B", "-m", "unittest", "test_volumes");
        assertThat(run.stderr()).contains("Ran 3 tests", "\nOK");
    }
}
