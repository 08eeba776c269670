package dev.firepit.volume.nfs;

import static dev.firepit.volume.nfs.NfsGuest.forge;
import static dev.firepit.volume.nfs.NfsRequest.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.ServedFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the file server does with requests that Linux's own client wouldn't send, or sends only after a crash. */
class NfsProtocolTest {
    private Path outside;
    private Path inside;
    private FolderExport export;

    @BeforeEach
    void makeFolders(@TempDir Path temp) throws IOException {
        outside = Files.createDirectory(temp.resolve("outside"));
        inside = Files.createDirectory(temp.resolve("inside"));
        Files.writeString(outside.resolve("secret"), "secret");
        export = new FolderExport(inside, temp, 1, false);
    }

    @Test
    void noHandleNameOrLinkLeadsOutOfTheMount() throws IOException {
        Files.createSymbolicLink(inside.resolve("folder"), outside);
        Files.createSymbolicLink(inside.resolve("file"), outside.resolve("secret"));
        var permissions = Files.getPosixFilePermissions(outside.resolve("secret"));
        try (var guest = new NfsGuest(export)) {
            NfsHandle secret = forge(export, outside.resolve("secret"));
            assertThat(List.of(
                            guest.call(on(secret).read()),
                            guest.call(on(secret).reopen()),
                            guest.call(on(secret).save().putHandle(export.top()).link("mine")),
                            guest.call(on(forge(export, outside)).list()),
                            guest.call(on(forge(export, export.stateFolder())).list()),
                            guest.call(on(NfsHandle.topOf(2)).list()),
                            guest.call(on(NfsHandle.OF_ALL_MOUNTS).makeFolder("new"))))
                    .containsOnly("STALE");
            for (String name : List.of("..", "../outside", outside.toString(), "folder/secret")) {
                assertThat(guest.call(on(export.top()).lookUp(name))).isEqualTo("INVAL");
            }
            assertThat(List.of(
                            guest.call(on(export.top()).lookUp("folder").lookUp("secret")),
                            guest.call(on(export.top()).lookUp("folder").makeFolder("new")),
                            guest.call(on(export.top()).lookUp("file").write("x")),
                            guest.call(on(export.top()).open("file"))))
                    .containsOnly("SYMLINK");
            assertThat(guest.call(on(export.top()).lookUp("file").setMode(0777)))
                    .isEqualTo("OK");
        }
        assertThat(outside.toFile().list()).containsExactly("secret");
        assertThat(outside.resolve("secret")).hasContent("secret");
        assertThat(Files.getPosixFilePermissions(outside.resolve("secret"))).isEqualTo(permissions);
    }

    @Test
    void aHandleFollowsItsFolderThroughARestartUntilThatLeavesTheMount() throws IOException {
        NfsHandle folder = forge(export, Files.createDirectories(inside.resolve("a/b")));
        NfsHandle file = forge(export, Files.createFile(inside.resolve("a/b/file")));
        try (var guest = new NfsGuest(export)) {
            assertThat(guest.call(on(file).reopen())).isEqualTo("OK");
            Files.move(inside.resolve("a"), inside.resolve("moved"));
            assertThat(guest.call(on(folder).makeFolder("first"))).isEqualTo("OK");
            Files.move(inside.resolve("moved"), outside.resolve("moved"));
            Files.createSymbolicLink(inside.resolve("moved"), outside.resolve("moved"));
            assertThat(guest.call(on(folder).makeFolder("second"))).isEqualTo("STALE");
        }
        assertThat(outside.resolve("moved/b").toFile().list()).containsOnly("file", "first");
    }

    @Test
    void nothingChangesAReadOnlyMount() throws IOException {
        var readOnly = new FolderExport(outside, export.stateFolder(), 2, true);
        NfsHandle top = readOnly.top();
        try (var guest = new NfsGuest(export, readOnly)) {
            assertThat(guest.call(on(top).lookUp("secret").read())).isEqualTo("OK");
            assertThat(List.of(
                            guest.call(on(top).lookUp("secret").write("x")),
                            guest.call(on(top).lookUp("secret").setMode(0)),
                            guest.call(on(top).lookUp("secret").reopen()),
                            guest.call(on(top).open("secret")),
                            guest.call(on(top).open("new")),
                            guest.call(on(top).makeFolder("new")),
                            guest.call(on(top).save().rename("secret", "new")),
                            guest.call(on(top).remove("secret"))))
                    .containsOnly("ROFS");
            assertThat(List.of(
                            guest.call(on(top).lookUp("secret")
                                    .save()
                                    .putHandle(export.top())
                                    .link("mine")),
                            guest.call(on(top).save().putHandle(export.top()).rename("secret", "mine"))))
                    .containsOnly("XDEV");
        }
        assertThat(inside).isEmptyDirectory();
    }

    @Test
    void theHostsKernelEnforcesReadOnlyToo() throws IOException {
        try (var folder = ConfinedFile.openRoot(inside);
                var mount = ServedFiles.bindAlone(folder, true)) {
            assertThatThrownBy(() -> mount.makeFolder(FileName.of("new"))).hasMessage("Read-only file system");
        }
    }

    @Test
    void aGuestCanLockOnlySoManyRanges() throws IOException {
        try (var guest = new NfsGuest(export)) {
            // The kernel searches all of a file's locks for each new one, so they are spread over many files.
            NfsHandle file = export.top();
            for (int count = 0; count < OpenFiles.MAX_LOCKED_RANGES; count++) {
                if (count % 256 == 0) {
                    file = forge(export, Files.createFile(inside.resolve("file" + count)));
                    assertThat(guest.call(on(file).reopen())).isEqualTo("OK");
                }
                assertThat(guest.call(on(file).lock(guest.stateOf(file), 10L + 4L * count, 3, false)))
                        .isEqualTo("OK");
            }
            NfsRequest oneMore = on(file).lock(guest.stateOf(file), 0, 1, false);
            long last = 6L + 4L * OpenFiles.MAX_LOCKED_RANGES;
            assertThat(guest.call(oneMore)).isEqualTo("RESOURCE");
            assertThat(guest.call(on(file).unlock(guest.lockStateOf(file), last + 1, 1)))
                    .isEqualTo("RESOURCE");
            assertThat(guest.call(on(file).unlock(guest.lockStateOf(file), last, -1)))
                    .isEqualTo("OK");
            assertThat(guest.call(oneMore)).isEqualTo("OK");
        }
    }

    @Test
    void aRunningGuestGetsItsRangeBackThoughAnotherLockedOtherBytes() throws IOException {
        NfsHandle file = forge(export, Files.createFile(inside.resolve("file")));
        try (var first = new NfsGuest("first", export);
                var second = new NfsGuest("second", export)) {
            assertThat(List.of(
                            first.call(on(file).reopen()),
                            first.call(on(file).lock(first.stateOf(file), 0, 1, false)),
                            second.call(on(file).reopen()),
                            second.call(on(file).lock(second.stateOf(file), 5, 1, false))))
                    .containsOnly("OK");
        }
        try (var first = new NfsGuest("first", export)) {
            first.client.expectReclaims(Duration.ofMinutes(1));
            assertThat(first.call(on(file).reopen())).isEqualTo("OK");
            NfsRequest reclaim = on(file).lock(first.stateOf(file), 0, 1, true);
            assertThat(first.call(reclaim)).isEqualTo("RECLAIM_BAD");
            first.client.trustReclaims(Duration.ofMinutes(1));
            assertThat(first.call(reclaim)).isEqualTo("OK");
        }
    }

    @Test
    void aMountThatCannotBeServedGivesErrorsUntilItCan() throws IOException {
        var missing = new FolderExport(inside.resolve("missing"), export.stateFolder(), 2, false);
        NfsRequest mount =
                on(NfsHandle.OF_ALL_MOUNTS).lookUp(missing.exportName()).getAttributes();
        try (var guest = new NfsGuest()) {
            assertThatThrownBy(() -> guest.client.add(missing)).hasMessage("No such file or directory");
            assertThat(guest.call(mount)).isEqualTo("OK");
            assertThat(List.of(
                            guest.call(on(missing.top()).list()),
                            guest.call(on(missing.top()).open("new"))))
                    .containsOnly("IO");
            Files.createDirectory(missing.folder());
            guest.client.add(missing);
            assertThat(guest.call(on(missing.top()).open("new"))).isEqualTo("OK");
            guest.client.retain(Set.of());
            assertThat(guest.call(mount)).isEqualTo("NOENT");
        }
    }

    @Test
    void noFileGetsASetuidBit() throws IOException {
        try (var guest = new NfsGuest(export)) {
            assertThat(guest.call(on(export.top()).open("made"))).isEqualTo("OK");
            assertThat(guest.call(on(export.top()).open("changed").setMode(06755)))
                    .isEqualTo("OK");
        }
        for (String name : List.of("made", "changed")) {
            assertThat(Files.getAttribute(inside.resolve(name), "unix:mode")).isEqualTo(0100755);
        }
    }

    @Test
    void aRequestWhoseReplyWasLostIsNotAppliedTwiceEvenByTheNextServer() throws IOException {
        NfsRequest remove = on(export.top()).remove("file");
        Path file = Files.createFile(inside.resolve("file"));
        byte[] message;
        ByteBuffer reply;
        try (var guest = new NfsGuest(export)) {
            message = guest.inSession(remove.count(), remove.bytes());
            reply = guest.send(message);
            assertThat(NfsGuest.statusOf(reply)).isEqualTo("OK");
            Files.createFile(file);
            assertThat(guest.send(message)).isEqualTo(reply);
        }
        try (var next = new NfsGuest(export)) {
            assertThat(next.send(message)).isEqualTo(reply);
        }
        assertThat(file).exists();
    }
}
