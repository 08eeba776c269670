package dev.firepit.app.cli.copy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_BLK;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_CHR;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_DIR;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_FIFO;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_GNUTYPE_LONGNAME;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_LINK;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_NORMAL;
import static org.apache.commons.compress.archivers.tar.TarConstants.LF_SYMLINK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Unpacks crafted tars into {@code target}. After each, the folder beside it must be as it was. */
class CopyOutTest {
    private static final String CONTENT = "from the guest";

    private final Path base;
    private final Path target;
    private final Path outside;
    private final Path secret;

    CopyOutTest(@TempDir Path base) {
        this.base = base;
        target = base.resolve("target");
        outside = base.resolve("outside");
        secret = outside.resolve("secret");
    }

    @BeforeEach
    void makeFolders() throws IOException {
        Files.createDirectory(target);
        Files.setAttribute(Files.createDirectory(outside), "unix:mode", 0750);
        Files.setAttribute(Files.writeString(secret, "mine"), "unix:mode", 0600);
    }

    @AfterEach
    void nothingOutsideChanged() throws IOException {
        assertThat(HostFiles.list(base)).containsExactly(outside, target);
        assertThat(HostFiles.list(outside)).containsExactly(secret);
        assertThat(secret).hasContent("mine");
        assertThat(mode(secret)).isEqualTo(0600);
        assertThat(mode(outside)).isEqualTo(0750);
        assertThat(Files.getAttribute(secret, "unix:nlink")).isEqualTo(1);
        assertThat(target).isDirectoryNotContaining("glob:**/.firepit-*");
    }

    @Test
    void keepsModesAndLinksButNotSetIdBitsOrOwners() throws IOException {
        var program = entry("./bin/tool", LF_NORMAL, 06755, "");
        program.setIds(4242, 4242);
        unpack(
                folder("./"),
                entry("./bin/", LF_DIR, 03750, ""),
                program,
                symlink("away", secret.toString()),
                hardLink("twin", "./bin/tool"),
                file("no/parents/" + "é".repeat(120)));

        assertThat(mode(target.resolve("bin"))).isEqualTo(0750);
        assertThat(mode(target.resolve("bin/tool"))).isEqualTo(0755);
        assertThat(Files.getOwner(target.resolve("bin/tool"))).isEqualTo(Files.getOwner(secret));
        assertThat(Files.readSymbolicLink(target.resolve("away"))).isEqualTo(secret);
        assertThat(Files.isSameFile(target.resolve("twin"), target.resolve("bin/tool")))
                .isTrue();
        assertThat(target.resolve("no/parents/" + "é".repeat(120))).hasContent(CONTENT);
    }

    @Test
    void refusesNamesOutsideTheFolder() {
        refuses("outside the folder", file(secret.toString()));
        refuses("outside the folder", file("../outside/secret"));
        refuses("outside the folder", file("a/../../outside/" + "x".repeat(200)));
        refuses("outside the folder", folder("../"));
        refuses("replace the folder", symlink(".", outside.toString()));
    }

    @Test
    void neverGoesThroughALinkThatItWasSent() {
        refuses("never follows", symlink("a", outside.toString()), file("a/secret"));
        refuses("never follows", symlink("b", "../outside"), folder("b/"));
        refuses("never follows", symlink("c", "."), symlink("c/d", ".."), file("d/outside/secret"));
        refuses("two files named", symlink("e", secret.toString()), file("e"));
        refuses("is a folder", folder("f/"), symlink("f", outside.toString()), file("f/secret"));
    }

    @Test
    void linksOnlyToFilesOfTheSameCopy() throws IOException {
        Files.writeString(target.resolve("older"), "mine");
        refuses("outside the folder", hardLink("a", secret.toString()));
        refuses("outside the folder", hardLink("a", "../outside/secret"));
        refuses("hadn't sent", symlink("b", outside.toString()), hardLink("a", "b/secret"));
        refuses("hadn't sent", hardLink("a", "older"));

        unpack(symlink("c", secret.toString()), hardLink("d", "c"));
        assertThat(target.resolve("d")).isSymbolicLink();
    }

    @Test
    void replacesLinksAlreadyInTheTargetWithoutWritingThroughThem() throws IOException {
        Files.createSymbolicLink(target.resolve("soft"), secret);
        Files.createSymbolicLink(target.resolve("dangling"), outside.resolve("new"));
        Files.createLink(target.resolve("hard"), secret);
        Files.createSymbolicLink(target.resolve("folder"), outside);
        Files.setAttribute(Files.createDirectory(target.resolve("private")), "unix:mode", 0700);

        unpack(file("soft"), file("dangling"), file("hard"), folder("private/"));
        refuses("never follows", file("folder/secret"));

        assertThat(target.resolve("soft")).hasContent(CONTENT);
        assertThat(target.resolve("hard")).hasContent(CONTENT);
        assertThat(mode(target.resolve("private"))).isEqualTo(0700);
    }

    @Test
    void skipsDevicesAndPipes() throws IOException {
        unpack(entry("a", LF_CHR, 0666, ""), entry("b", LF_BLK, 0666, ""), entry("c", LF_FIFO, 0666, ""), file("d"));

        assertThat(HostFiles.list(target)).containsExactly(target.resolve("d"));
    }

    @Test
    void refusesNamesThatAreHugeOrImpossible() {
        var hugeName = entry("././@LongLink", LF_GNUTYPE_LONGNAME, 0, "");
        hugeName.setSize(1 << 20);
        refuses("oversized", hugeName, file("a"));
        refuses("longer than any path", file("x".repeat(5000)));
        refuses("no file can have", file("x".repeat(150) + "\0y"));
    }

    @Test
    void aCutArchiveLeavesTheOldFile() throws IOException {
        Files.writeString(target.resolve("a"), "old");
        byte[] whole = tar(file("a"));
        int cut = new String(whole, UTF_8).indexOf(CONTENT) + 4;

        assertThatThrownBy(() -> unpack(Arrays.copyOf(whole, cut))).isInstanceOf(IOException.class);
        assertThat(target.resolve("a")).hasContent("old");
    }

    private void refuses(String reason, TarArchiveEntry... entries) {
        assertThatThrownBy(() -> unpack(entries))
                .isInstanceOf(FirepitException.class)
                .hasMessageContaining(reason);
    }

    private void unpack(TarArchiveEntry... entries) throws IOException {
        unpack(tar(entries));
    }

    private void unpack(byte[] tar) throws IOException {
        try (var sink = new FolderSink(base)) {
            GuestTarReader.read(new ByteArrayInputStream(tar), "target", sink);
        }
    }

    private static byte[] tar(TarArchiveEntry... entries) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(bytes, "UTF-8")) {
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
            for (var entry : entries) {
                byte[] content =
                        entry.getLinkFlag() == LF_NORMAL ? CONTENT.getBytes(UTF_8) : new byte[(int) entry.getSize()];
                entry.setSize(content.length);
                tar.putArchiveEntry(entry);
                tar.write(content);
                tar.closeArchiveEntry();
            }
        }
        return bytes.toByteArray();
    }

    private static TarArchiveEntry file(String name) {
        return entry(name, LF_NORMAL, 0666, "");
    }

    private static TarArchiveEntry folder(String name) {
        return entry(name, LF_DIR, 0777, "");
    }

    private static TarArchiveEntry symlink(String name, String to) {
        return entry(name, LF_SYMLINK, 0777, to);
    }

    private static TarArchiveEntry hardLink(String name, String to) {
        return entry(name, LF_LINK, 0777, to);
    }

    private static TarArchiveEntry entry(String name, byte type, int mode, String link) {
        var entry = new TarArchiveEntry(name, type, /* preserveAbsolutePath= */ true);
        entry.setMode(mode);
        entry.setLinkName(link);
        return entry;
    }

    private static int mode(Path path) throws IOException {
        return (Integer) Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS) & 07777;
    }
}
