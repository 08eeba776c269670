package dev.firepit.app.cli.checkpoint;

import static dev.firepit.sandbox.diff.GitFormat.FILE;
import static dev.firepit.sandbox.diff.GitFormat.LINK;
import static dev.firepit.sandbox.diff.GitFormat.PROGRAM;
import static dev.firepit.sandbox.diff.PatchWriter.Version.NONE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.sandbox.diff.PatchWriter;
import dev.firepit.sandbox.diff.PatchWriter.Version;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Applying patches to a local folder, and what is refused. Nothing here leaves the test's own temporary folder. */
class FolderPatcherTest {
    private final StringBuilder text = new StringBuilder();
    private final PatchWriter patch = new PatchWriter(text);
    private Path top;
    private Path work;

    @BeforeEach
    void makeFolders(@TempDir Path folder) {
        top = folder;
        work = top.resolve("work");
        sh("mkdir -p work/.git outside; echo old >outside/file; echo old >work/file");
    }

    @Test
    void randomEditsGiveTheSameFilesHereAndUnderGitApply() throws IOException {
        var random = new Random(1);
        var expected = new ArrayList<String>();
        Files.createDirectory(top.resolve("git"));
        for (int number = 100; number < 400; number++) {
            var lines = new ArrayList<>(Stream.generate(() -> anyLine(random))
                    .limit(random.nextInt(40))
                    .toList());
            String before = String.join("", lines);
            for (int edits = random.nextInt(5); edits > 0; edits--) {
                int at = random.nextInt(lines.size() + 1);
                lines.subList(at, Math.min(lines.size(), at + random.nextInt(3)))
                        .clear();
                lines.add(at, anyLine(random).repeat(random.nextInt(3)));
            }
            expected.add(String.join("", lines) + (number % 10 == 0 ? "\0" : ""));
            Files.writeString(work.resolve("f" + number), before, ISO_8859_1);
            Files.writeString(top.resolve("git/f" + number), before, ISO_8859_1);
            patch.write("f" + number, file(before), file(expected.getLast()));
        }

        apply();
        var git = new ProcessBuilder("git", "apply", "--whitespace=nowarn")
                .directory(top.resolve("git").toFile());
        git.environment().put("GIT_CEILING_DIRECTORIES", top.toString());
        CommandResult.of(git, text.toString().getBytes(ISO_8859_1), Deadlines.STEP)
                .succeeded();

        for (int number = 100; number < 400; number++) {
            for (String side : List.of("work", "git")) {
                assertThat(Files.readString(top.resolve(side + "/f" + number), ISO_8859_1))
                        .as("%s/f%d", side, number)
                        .isEqualTo(expected.get(number - 100));
            }
        }
    }

    private static String anyLine(Random random) {
        List<String> lines =
                List.of("a\n", "b\n", "c\n", "\n", "d\r\n", "e", "\377\n", "-- x\n", "diff --git a/x b/x\n", "\\ y\n");
        return lines.get(random.nextInt(lines.size()));
    }

    @Test
    void aLongFileThatChangedEverywhereIsReplacedWhole() throws IOException {
        String before =
                IntStream.range(0, 100_000).mapToObj(line -> line + "\n").collect(joining());
        Files.writeString(work.resolve("file"), before);
        patch.write("file", file(before), file(before.replace("\n", "!\n")));

        apply();

        assertThat(Files.readString(work.resolve("file")).equals(before.replace("\n", "!\n")))
                .isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"../outside/new", "a/../../outside/new", "a//b", ".git/config", "a/.GIT/x", "git~1/x", "a/.git"})
    void aPathOutsideTheFolderOrUnderGitIsRefused(String path) throws IOException {
        patch.write("-first", NONE, file("new\n"));
        patch.write(path, NONE, file("new\n"));
        assertRefused("is outside the folder or under .git");
    }

    @Test
    void anAbsolutePathIsRefused() throws IOException {
        patch.write(top + "/outside/new", NONE, file("new\n"));
        assertRefused("is outside the folder");
    }

    @Test
    void aFolderUnderGitIsRefused() {
        assertThatThrownBy(() -> new FolderPatcher(work.resolve(".git")).close())
                .hasMessageContaining("is under .git");
    }

    @Test
    void nothingIsWrittenOrDeletedThroughALocalLink() throws IOException {
        sh("ln -s ../outside work/a; ln -s ../outside work/b; ln -s ../outside/file work/c");
        patch.write("a/file", file("old\n"), NONE);
        patch.write("b/new", NONE, file("new\n"));
        patch.write("c", file("old\n"), file("new\n"));
        assertRefused("a/file is under a link", "b/new is under a link", "c differs here");
    }

    @Test
    void nothingIsWrittenThroughALinkThatThePatchMakes() throws IOException {
        patch.write("link", NONE, version(LINK, "../outside"));
        patch.write("link/new", NONE, file("new\n"));
        assertRefused("is under a file or a link that the patch makes");
    }

    @Test
    void aLinkCannotBeSlippedInAfterTheFilesUnderIt() throws IOException {
        patch.write("link/new", NONE, file("new\n"));
        patch.write("link", NONE, version(LINK, "../outside"));
        assertRefused("out of order");
    }

    @Test
    void aHardLinkKeepsItsOtherNameAsItWas() throws IOException {
        sh("ln -f outside/file work/file; chmod 640 work/file");
        patch.write("file", file("old\n"), version(PROGRAM, "new\n"));

        apply();

        assertThat(sh("stat -c %a outside/file work/file; cat outside/file work/file"))
                .isEqualTo("640\n750\nold\nnew\n");
    }

    @Test
    void noLocalChangeIsOverwrittenAndNothingElseIsAppliedEither() throws IOException {
        sh("cd work; mkdir folder; for f in added deleted edited folder/mine; do echo mine >$f; done; mkfifo pipe");
        patch.write("added", NONE, file("new\n"));
        patch.write("deleted", file("old\n"), NONE);
        patch.write("edited", file("old\n"), file("new\n"));
        patch.write("file", file("old\n"), file("new\n"));
        patch.write("folder", NONE, file("new\n"));
        patch.write("gone\033[2J", file("old\n"), file("new\n"));
        patch.write("pipe", NONE, file("new\n"));
        assertRefused(
                "added differs",
                "deleted differs",
                "edited differs",
                "folder is a folder",
                "gone\\x1b[2J is missing",
                "pipe differs");
    }

    @Test
    void aPatchThatIsCutShortChangesNothing() throws IOException {
        patch.write("file", file("old\n"), file("new\n"));
        patch.write("new", NONE, file("one\ntwo\n"));
        text.setLength(text.length() - "+two\n".length());
        assertRefused("doesn't give the content");
    }

    @Test
    void applyingTwiceChangesNothingMore() throws IOException {
        sh("cd work; mkdir folder; echo old >folder/file; ln -s file link");
        patch.write("file", file("old\n"), NONE);
        patch.write("file/inner", NONE, file("new\n"));
        patch.write("folder", NONE, version(LINK, "../outside/"));
        patch.write("folder/file", file("old\n"), NONE);
        patch.write("link", version(LINK, "file"), file("new\n"));

        assertThat(apply()).hasSize(5);
        assertThat(apply()).isEmpty();

        assertThat(sh("cd work; cat file/inner link ../outside/file; readlink folder"))
                .isEqualTo("new\nnew\nold\n../outside/\n");
    }

    @Test
    void aFileThatIsSavedWhileThePatchArrivesIsKept() throws IOException {
        sh("cd work; echo old >deleted; echo old >untouched");
        patch.write("added", NONE, file("new\n"));
        patch.write("deleted", file("old\n"), NONE);
        patch.write("file", file("old\n"), file("new\n"));
        patch.write("untouched", file("old\n"), file("new\n"));
        var editor = new InputStream() {
            @Override
            public int read() {
                sh("cd work; for f in added deleted file; do echo mine >$f; done");
                return -1;
            }

            @Override
            public int read(byte[] bytes, int offset, int length) {
                return read();
            }
        };
        var slow =
                new SequenceInputStream(new ByteArrayInputStream(text.toString().getBytes(ISO_8859_1)), editor);

        try (var patcher = new FolderPatcher(work)) {
            assertThatThrownBy(() -> patcher.apply(slow))
                    .hasMessageContainingAll("added was changed", "deleted was changed", "file was changed");
        }

        assertThat(sh("cd work; cat added deleted file untouched")).isEqualTo("mine\nmine\nmine\nold\n");
    }

    /** A hard link stands in for the second name that a file has in a folder which ignores case. */
    @Test
    void aSkippedFileThatMayBeARemovedOneIsWrittenAgain() throws IOException {
        sh("cd work; chmod 640 file; ln file File");
        String before = sh("stat -c %i work/file");
        patch.write("File", file("old\n"), NONE);
        patch.write("file", NONE, file("old\n"));

        apply();

        assertThat(sh("cd work; ls; stat -c %a file; cat file")).isEqualTo("file\n640\nold\n");
        assertThat(sh("stat -c %i work/file")).isNotEqualTo(before);
    }

    private void assertRefused(String... causes) {
        String listing = "find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec sha1sum {} + | sort";
        String before = sh(listing);
        assertThatThrownBy(this::apply).hasMessageContainingAll(causes);
        assertThat(sh(listing)).isEqualTo(before);
    }

    private List<FolderPatcher.Applied> apply() throws IOException {
        try (var patcher = new FolderPatcher(work)) {
            return patcher.apply(new ByteArrayInputStream(text.toString().getBytes(ISO_8859_1)));
        }
    }

    private String sh(String script) {
        var shell = new ProcessBuilder("sh", "-ec", script).directory(top.toFile());
        return CommandResult.of(shell, new byte[0], Deadlines.STEP).succeeded().stdout();
    }

    private static Version file(String content) {
        return version(FILE, content);
    }

    private static Version version(int mode, String content) {
        return new Version(mode, content.getBytes(ISO_8859_1));
    }
}
