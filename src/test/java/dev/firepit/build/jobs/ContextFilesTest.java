package dev.firepit.build.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.lab.LabTar;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests which files of a build context a source selects, and which changes to them miss the step cache. */
class ContextFilesTest {
    private static final long SIZE_LIMIT = 1 << 20;

    @TempDir
    Path folder;

    private static LabTar project() {
        return new LabTar()
                .file("./a.txt", "hello")
                .file("b.txt", "other")
                .folder("src", 0755)
                .file("src/main.sh", "main")
                .file("src/deep/c.txt", "deep")
                .file("src2", "not in src")
                .link("current", "src");
    }

    private Path save(LabTar tar) throws IOException {
        return Files.write(Files.createTempFile(folder, "context", ".tar"), tar.bytes());
    }

    private ContextFiles context(LabTar tar) throws IOException {
        return new ContextFiles(save(tar), false, SIZE_LIMIT, () -> {});
    }

    /** Each item as its match and its path inside that, with a colon between them. */
    private static List<String> select(ContextFiles context, String source) {
        return select(context, source, PathFilter.ALL);
    }

    private static List<String> select(ContextFiles context, String source, PathFilter filter) {
        var items = new ArrayList<String>();
        context.read(source, filter, item -> items.add(item.match() + ":" + item.relativePath()));
        return items;
    }

    @Test
    void aSourceSelectsAFileOrAFolderWithItsContent() throws IOException {
        ContextFiles context = context(project());
        assertThat(select(context, "a.txt")).containsExactly("a.txt:");
        assertThat(select(context, "src/deep/c.txt")).containsExactly("c.txt:");
        assertThat(select(context, "./src/")).containsExactly("src:", "src:main.sh", "src:deep/c.txt");
        assertThat(select(context, ".")).hasSize(7).contains(":a.txt", ":src/deep/c.txt");
    }

    @Test
    void aWildcardMatchesWithinOneFolder() throws IOException {
        ContextFiles context = context(project());
        assertThat(select(context, "*.txt")).containsExactly("a.txt:", "b.txt:");
        assertThat(select(context, "s?c/*/[a-c].txt")).containsExactly("c.txt:");
    }

    @Test
    void aFilterKeepsOnlyTheFoldersThatLeadToWhatItWants() throws IOException {
        ContextFiles context = context(project().folder("empty", 0755));
        assertThat(select(context, "/", new PathFilter("**/*.sh", List.of()))).containsExactly(":src", ":src/main.sh");
        assertThat(select(context, "src", new PathFilter(null, List.of("deep"))))
                .containsExactly("src:", "src:main.sh");
        assertThat(select(context, "*.txt", new PathFilter(null, List.of("a*"))))
                .containsExactly("b.txt:");
    }

    @Test
    void theIdentityIgnoresWhatAFilterLeavesOut() throws IOException {
        var manifests = new PathFilter("*.txt", List.of());
        String before = context(project()).identity("/", manifests);
        assertThat(context(project().file("src/new", "")).identity("/", manifests))
                .isEqualTo(before);
        assertThat(context(project().file("new.txt", "")).identity("/", manifests))
                .isNotEqualTo(before);
    }

    @Test
    void aMissingSourceIsRefusedUnlessItHasAWildcard() throws IOException {
        ContextFiles context = context(project());
        assertThat(select(context, "*.md")).isEmpty();
        assertThatThrownBy(() -> select(context, "a.md")).hasMessageContaining("'a.md' isn't among the build's files");
    }

    @Test
    void aSymbolicLinkIsFollowedAndKeepsItsOwnName() throws IOException {
        ContextFiles context = context(project().link("src/up", "../a.txt"));
        assertThat(select(context, "current")).startsWith("current:", "current:main.sh");
        assertThat(select(context, "current/main.sh")).containsExactly("main.sh:");
        assertThat(context.identity("current/up", PathFilter.ALL))
                .isEqualTo(context(new LabTar().file("up", "hello")).identity("up", PathFilter.ALL));
    }

    @Test
    void neitherASourceNorALinkLeadsOutOfTheContext() throws IOException {
        ContextFiles context = context(project().link("absolute", "/etc/passwd").link("dots", "../../../etc/passwd"));
        assertThat(select(context, "../../a.txt")).containsExactly("a.txt:");
        for (String source : List.of("/etc/passwd", "absolute", "dots")) {
            assertThatThrownBy(() -> select(context, source)).hasMessageContaining("isn't among the build's files");
        }
    }

    @Test
    void aLoopOfLinksEnds() throws IOException {
        assertThat(select(context(new LabTar().link("a", "b").link("b", "a")), "a"))
                .containsExactly("a:");
    }

    @Test
    void aLiteralSourceHasNoWildcardsAndFollowsNoLink() throws IOException {
        var context = new ContextFiles(save(project().file("[a].txt", "brackets")), true, SIZE_LIMIT, () -> {});
        assertThat(select(context, "[a].txt")).containsExactly("[a].txt:");
        assertThat(select(context, "current")).containsExactly("current:");
    }

    @Test
    void aHardLinkIsCopiedOnlyWithItsTarget() throws IOException {
        ContextFiles context = context(new LabTar().file("dir/one", "1").hardLink("dir/two", "dir/one"));
        var items = new ArrayList<CopySource.Item>();
        context.read("dir", PathFilter.ALL, items::add);
        assertThat(requireNonNull(items.getLast().linkTarget()).relativePath()).isEqualTo("one");
        assertThatThrownBy(() -> select(context, "dir/two")).hasMessageContaining("--hard-dereference");
    }

    @Test
    void theSizeLimitCountsFilesThatAreNotSelectedToo() throws IOException {
        ContextFiles context = context(project().file("large", 0644, new byte[(int) SIZE_LIMIT]));
        assertThatThrownBy(() -> select(context, "a.txt")).hasMessageContaining("over the size limit of 1 MiB");
    }

    @Test
    void aStoppedBuildStopsReading() throws IOException {
        var context = new ContextFiles(save(project()), false, SIZE_LIMIT, () -> {
            throw new CancellationException();
        });
        assertThatThrownBy(() -> select(context, "a.txt")).isInstanceOf(CancellationException.class);
    }

    @Test
    void aFileKeepsTheIdentityThatStoredCachesDependOn() throws IOException {
        // The SHA-256 of ["a.txt","",48,420,"",5]hello
        assertThat(context(project()).identity("a.txt", PathFilter.ALL))
                .isEqualTo("254f95fdb86c85f6b9d818eefd08d66086f282dfd0173f8ac3981f559249a3d0");
    }

    @Test
    void theIdentityIgnoresTimesOwnersAndOtherFiles() throws IOException {
        var entry = new TarArchiveEntry("a.txt");
        entry.setMode(0644);
        entry.setSize(5);
        entry.setIds(7, 8);
        entry.setModTime(0);
        Path other = folder.resolve("other.tar");
        try (var tar = new TarArchiveOutputStream(Files.newOutputStream(other))) {
            tar.putArchiveEntry(entry);
            tar.write("hello".getBytes(UTF_8));
            tar.closeArchiveEntry();
        }
        assertThat(new ContextFiles(other, false, SIZE_LIMIT, () -> {}).identity("a.txt", PathFilter.ALL))
                .isEqualTo(context(project()).identity("a.txt", PathFilter.ALL));
    }

    @Test
    void theIdentityChangesWithContentModeNameAndLinkTarget() throws IOException {
        var identities = new ArrayList<String>();
        for (LabTar tar : List.of(
                new LabTar().file("a", "one"),
                new LabTar().file("a", "two"),
                new LabTar().file("a", 0755, "one".getBytes(UTF_8)),
                new LabTar().file("b", "one"),
                new LabTar().file("a", "one").folder("empty", 0755),
                new LabTar().link("a", "one"),
                new LabTar().link("a", "two"))) {
            identities.add(context(tar).identity(".", PathFilter.ALL));
        }
        assertThat(identities).doesNotHaveDuplicates();
    }
}
