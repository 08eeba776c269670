package dev.firepit.sandbox.diff;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compares what a {@code .gitignore} leaves out with what git makes of it. */
class IgnoreListTest {
    private static final List<String> FILES = List.of(
            "a.log",
            "b.txt",
            "#c",
            "!d",
            "e ",
            "e",
            "]",
            "-",
            "7",
            "build/x",
            "build/keep",
            "src/build",
            "src/a.log",
            "src/deep/er/b.txt",
            "doc/build/y");

    @Test
    void leavesOutWhatGitDoes(@TempDir Path folder) throws IOException {
        CommandResult.of("git", "init", "-q", folder.toString()).succeeded();
        for (String file : FILES) {
            Files.createDirectories(Objects.requireNonNull(folder.resolve(file).getParent()));
            Files.createFile(folder.resolve(file));
        }
        for (String text : List.of(
                "*.log",
                "/*.log",
                "build",
                "build/",
                "/build",
                "src/*",
                "src/**",
                "**/build",
                "src/**/b.txt",
                "*/build",
                "#c",
                "\\#c",
                "\\!d",
                "e  ",
                "e\\ ",
                "?",
                "[a-b].*",
                "[!a].*",
                "[]-]",
                "[[:digit:]]",
                "[a",
                "e\\",
                "/",
                "!",
                "*.log\n!src/a.log",
                "build/\n!build/keep",
                "build/*\n!build/keep",
                "*\n!*/\n!*.txt",
                "*.log\r\n*.txt\r\n",
                "**",
                "src/deep/**/",
                "[z-a]")) {
            Files.writeString(folder.resolve(".git/info/exclude"), text, UTF_8);
            String kept = CommandResult.of(
                            "git", "-C", folder.toString(), "ls-files", "-oz", "--exclude-from=.git/info/exclude")
                    .succeeded()
                    .stdout();
            IgnoreList list = IgnoreList.NONE.with("", text);

            assertThat(FILES.stream().filter(file -> isKept(list, "/" + file, false)))
                    .as(text)
                    .containsExactlyInAnyOrderElementsOf(
                            kept.replace('\0', '\n').lines().toList());
        }
    }

    private static boolean isKept(IgnoreList list, String path, boolean folder) {
        return path.isEmpty()
                || (!list.ignores(path, folder) && isKept(list, path.substring(0, path.lastIndexOf('/')), true));
    }

    @Test
    void anInnerFileIsAnchoredAtItsFolderAndOverridesAnOuterOne() {
        IgnoreList list = IgnoreList.NONE.with("/w", "\357\273\277*.log").with("/w/src", "!/keep.log");

        assertThat(list.ignores("/w/src/keep.log", false)).isFalse();
        assertThat(list.ignores("/w/src/deep/keep.log", false)).isTrue();
    }
}
