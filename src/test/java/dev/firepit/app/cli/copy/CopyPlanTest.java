package dev.firepit.app.cli.copy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Checks where {@code cp} puts a copy, and which paths it refuses. */
class CopyPlanTest {
    private final Path base;

    CopyPlanTest(@TempDir Path base) throws IOException {
        this.base = base;
        Files.createFile(base.resolve("file"));
        Files.createFile(base.resolve("old"));
        Files.createDirectory(base.resolve("tree"));
        Files.createDirectory(base.resolve("into"));
        Files.createSymbolicLink(base.resolve("tree-link"), Path.of("tree"));
        Files.createSymbolicLink(base.resolve("into-link"), Path.of("into"));
        Files.createSymbolicLink(base.resolve("loop"), Path.of("loop"));
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            file,        new,        new
            file,        old,        old
            file,        into,       into/file
            file,        into-link/, into/file
            tree,        new,        new
            tree,        new/,       new
            tree/,       into,       into/tree
            tree/.,      into,       into/
            tree/.,      new,        new
            tree-link,   into,       into/tree-link
            tree-link/., into,       into/
            """)
    void placesACopyAsDockerDoes(String source, String target, String expected) throws IOException {
        assertThat(plan(source, target).path()).isEqualTo(base + "/" + expected);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            missing, new,         missing doesn't exist
            file,    new/,        new/ doesn't exist
            file,    missing/new, missing doesn't exist
            file,    old/,        old/ isn't a folder
            file/,   new,         file/ isn't a folder
            tree,    old,         old isn't a folder
            file,    into-link,   into-link is a link
            loop/,   new,         loop of links
            """)
    void refusesWhatCannotWork(String source, String target, String reason) {
        assertThatThrownBy(() -> plan(source, target)).hasMessageContaining(reason);
    }

    private CopyPlan plan(String source, String target) throws IOException {
        var local = new LocalSide();
        return CopyPlan.of(CopyPlan.source(local, base + "/" + source, false), local, base + "/" + target);
    }
}
