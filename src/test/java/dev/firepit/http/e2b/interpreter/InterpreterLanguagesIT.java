package dev.firepit.http.e2b.interpreter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.http.e2b.E2bClients;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Builds the manual's recipe for R and Java, and runs cells in both. */
@Tag("long")
@ExtendWith(Lab.class)
class InterpreterLanguagesIT {
    /** Goes after the recipe's first line, and points apt and pip at the packages that the test carries in. */
    private static final String OFFLINE = """
            COPY . /srv/packages
            RUN echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list && rm /etc/apt/sources.list.d/*
            ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/srv/packages
            """;

    @Test
    void theRecipeAddsRAndJava(LabServer server, @TempDir Path folder) throws IOException {
        String programs = System.getenv("FIREPIT_TEST_GUEST_PROGRAMS");
        assumeTrue(programs != null, "scripts/test collects the packages");
        String[] recipe = Files.readString(Internet.resource("guides/r-and-java/Dockerfile"))
                .split("\n", 2);
        Path dockerfile = Files.writeString(folder.resolve("Dockerfile"), recipe[0] + "\n" + OFFLINE + recipe[1]);

        ProcessBuilder build = server.command(
                "template", "build", "r-and-java", programs + "/kernels", "--file", dockerfile.toString());
        CommandResult.of(build, new byte[0], Deadlines.seconds(1200)).succeeded();

        try {
            CommandResult run = E2bClients.of(server, folder)
                    .run(
                            Deadlines.seconds(900),
                            "node",
                            "--test",
                            "--test-force-exit",
                            "--test-reporter=spec",
                            "languages.test.js");
            assertThat(run.stdout()).as(run.stderr()).contains("pass 3", "fail 0");
        } finally {
            server.api().delete("/templates/r-and-java").expect(204);
        }
    }
}
