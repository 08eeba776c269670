package dev.firepit.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.FileName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Copies of a volume that are made file by file. */
@Tag("long")
class TreeCopierTest {
    @Test
    void aFileWithTheMostLinksIsCopiedWithAllOfThem(@TempDir Path temp) throws IOException {
        Path file =
                Files.writeString(Files.createDirectory(temp.resolve("source")).resolve("0"), "text");
        for (int name = 1; name < VolumeFolders.MAX_LINKS; name++) {
            Files.createLink(file.resolveSibling(String.valueOf(name)), file);
        }
        try (var source = ConfinedFile.openRoot(temp.resolve("source"));
                var target = ConfinedFile.openRoot(Files.createDirectory(temp.resolve("target")))) {
            assertThatThrownBy(() -> VolumeFolders.requireRoomForLink(source.statusOf(FileName.of("0"))))
                    .hasMessage("Too many links");
            var _ = TreeCopier.copy(source, target, _ -> {});
        }
        Path copy = temp.resolve("target/files");
        assertThat(copy.toFile().list()).hasSize(VolumeFolders.MAX_LINKS);
        assertThat(Files.getAttribute(copy.resolve("0"), "unix:nlink")).isEqualTo(VolumeFolders.MAX_LINKS);
    }
}
