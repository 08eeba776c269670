package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.InputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests where a COPY or ADD puts each file. */
class CopyDestinationTest {
    private static final CopyDestination FOLDER = new CopyDestination("/app", true);
    private static final CopyDestination NEW_PATH = new CopyDestination("/app", false);

    private static CopySource.Item item(String match, String relativePath) {
        return new CopySource.Item(
                match, relativePath, new TarArchiveEntry("item"), InputStream.nullInputStream(), null);
    }

    @ParameterizedTest
    @CsvSource({
        "file,/work/dir/file",
        "sub/,/work/dir/sub/",
        ".,/work/dir/",
        "..,/work/",
        "sub/.,/work/dir/sub/",
        ".hidden,/work/dir/.hidden",
        "name.,/work/dir/name.",
        "/etc//motd,/etc/motd",
        "/,/",
        "../../../..,/"
    })
    void aDestinationIsRelativeToTheWorkdirAndEndsInASlashIfWrittenAsAFolder(String written, String resolved) {
        assertThat(CopyDestination.resolve("/work/dir", written)).isEqualTo(resolved);
    }

    @Test
    void aFileGoesIntoAFolderAndOtherwiseBecomesTheDestination() {
        assertThat(FOLDER.pathOf(item("a.txt", ""))).isEqualTo("/app/a.txt");
        assertThat(new CopyDestination("/", true).pathOf(item("a.txt", ""))).isEqualTo("/a.txt");
        assertThat(NEW_PATH.pathOf(item("a.txt", ""))).isEqualTo("/app");
    }

    @Test
    void aFoldersContentIsCopiedWithoutTheFolderItself() {
        assertThat(FOLDER.pathOf(item("src", "deep/a.txt"))).isEqualTo("/app/deep/a.txt");
        assertThat(NEW_PATH.pathOf(item("src", "deep/a.txt"))).isEqualTo("/app/deep/a.txt");
    }

    @Test
    void severalFilesNeedAFolder() {
        assertThatCode(() -> FOLDER.requireAccepts(2)).doesNotThrowAnyException();
        assertThatCode(() -> NEW_PATH.requireAccepts(1)).doesNotThrowAnyException();
        assertThatThrownBy(() -> NEW_PATH.requireAccepts(2)).hasMessageContaining("end the destination with a slash");
    }

    @ParameterizedTest
    @CsvSource({"./a/b,/app/a/b", "/etc/passwd,/app/etc/passwd", "../../etc/passwd,/app/etc/passwd", "./,/app/"})
    void anArchivesEntriesStayInsideTheDestination(String name, String path) {
        assertThat(FOLDER.inside(name)).isEqualTo(path);
    }
}
