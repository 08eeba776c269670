package dev.firepit.base.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConfinedFileTest {
    @TempDir
    Path temp;

    private Path outside;
    private ConfinedFile root;

    @BeforeEach
    void makeTree() throws IOException {
        outside =
                Files.writeString(Files.createDirectory(temp.resolve("outside")).resolve("file"), "kept");
        root = ConfinedFile.openRoot(Files.createDirectory(temp.resolve("tree")));
    }

    @AfterEach
    void outsideIsUntouched() {
        root.close();
        HostFiles.deleteWithSubvolumes(temp.resolve("tree"));
        assertThat(temp.resolve("tree")).doesNotExist();
        assertThat(outside).hasContent("kept");
    }

    @Test
    void noNameLeadsToAnotherFolder() {
        for (String name : List.of("", ".", "..", "a/b", "/", "a\0b")) {
            assertFails(ErrnoException.EINVAL, () -> FileName.of(name));
        }
        assertFails(ErrnoException.ENAMETOOLONG, () -> FileName.of("x".repeat(256)));
    }

    @Test
    void noCallFollowsASymbolicLink() throws IOException {
        root.makeSymlink(FileName.of("folder"), outside.getParent().toString().getBytes(UTF_8));
        root.makeSymlink(FileName.of("link"), outside.toString().getBytes(UTF_8));
        var before = Files.readAttributes(outside, "unix:mode,uid,lastModifiedTime,nlink");

        assertFails(ErrnoException.ELOOP, () -> root.lookUp(List.of(FileName.of("folder"), FileName.of("file"))));
        assertFails(ErrnoException.EEXIST, () -> root.create(FileName.of("link")));
        try (var link = root.lookUp(FileName.of("link"));
                var folder = root.lookUp(FileName.of("folder"))) {
            assertFails(ErrnoException.EINVAL, () -> link.open(true));
            assertFails(ErrnoException.ENOTDIR, () -> folder.unlink(FileName.of("file")));
            link.setMode(0);
            link.setOwner(link.status().uid(), ConfinedFile.UNCHANGED);
            link.setTimes(null, Instant.ofEpochSecond(5));
            link.linkInto(root, FileName.of("second"));
            assertThat(link.status().modified()).isEqualTo(Instant.ofEpochSecond(5));
            assertThat(link.readSymlink()).asString(UTF_8).isEqualTo(outside.toString());
        }

        assertThat(root.statusOf(FileName.of("second")).isSymlink()).isTrue();
        assertThat(Files.readAttributes(outside, "unix:mode,uid,lastModifiedTime,nlink"))
                .isEqualTo(before);
    }

    @Test
    void aPipeIsNeverOpenedAndNoDeviceIsMade() throws IOException {
        root.makeSpecial(FileName.of("pipe"), FileStatus.FIFO);
        try (var pipe = root.lookUp(FileName.of("pipe"))) {
            assertFails(ErrnoException.EINVAL, () -> pipe.open(false));
        }
        assertFails(ErrnoException.EPERM, () -> root.makeSpecial(FileName.of("device"), 0020000));
    }

    @Test
    void namesAndContentsAreAnyBytes() throws IOException {
        FileName name = FileName.of(new byte[] {(byte) 0xff, '\n'});
        try (var file = root.create(name)) {
            file.write(ByteBuffer.wrap(new byte[] {9, 1, 2}).position(1), 3);
            var read = ByteBuffer.allocateDirect(8);
            assertThat(file.read(read, 2)).isEqualTo(3);
            assertThat(read.flip()).isEqualTo(ByteBuffer.wrap(new byte[] {0, 1, 2}));
        }
        assertThat(root.list(0)).extracting(ConfinedFile.Child::name).containsExactly(name);
    }

    @Test
    void aLongListingGoesOnFromAnyEntry() throws IOException {
        for (int i = 0; i < 1000; i++) {
            root.create(FileName.of("file-" + i)).close();
        }
        var names = new ArrayList<FileName>();
        for (var part = root.list(0);
                !part.isEmpty();
                part = root.list(part.getLast().next())) {
            part.forEach(child -> names.add(child.name()));
        }
        assertThat(names).hasSize(1000).doesNotHaveDuplicates();
    }

    @Test
    void aTreeThatIsTooDeepToWalkCanBeRemoved() throws IOException {
        FileName name = FileName.of("deep");
        ConfinedFile folder = root.lookUp(List.of());
        for (int depth = 0; depth < 3000; depth++) {
            try (var parent = folder) {
                parent.makeFolder(name);
                folder = parent.lookUp(name);
            }
        }
        folder.makeSymlink(name, outside.getParent().toString().getBytes(UTF_8));
        folder.close();
        assertFails(
                ErrnoException.ENAMETOOLONG,
                () -> TreeWalker.walk(root, new TreeWalker.Visitor() {
                    @Override
                    public TreeWalker.Visitor visit(FileName entry, ConfinedFile file, FileStatus status) {
                        return this;
                    }
                }));

        var removed = new ArrayList<FileStatus>();
        TreeRemover.remove(root, name, removed::add);

        assertThat(removed).hasSize(3001);
        assertThat(Files.exists(temp.resolve("tree/deep"), LinkOption.NOFOLLOW_LINKS))
                .isFalse();
    }

    private static void assertFails(int errno, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        ErrnoException.class,
                        failure -> assertThat(failure.errno()).isEqualTo(errno));
    }
}
