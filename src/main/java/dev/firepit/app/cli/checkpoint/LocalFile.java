package dev.firepit.app.cli.checkpoint;

import static dev.firepit.sandbox.diff.GitFormat.ABSENT;
import static dev.firepit.sandbox.diff.GitFormat.FILE;
import static dev.firepit.sandbox.diff.GitFormat.LINK;
import static dev.firepit.sandbox.diff.GitFormat.PROGRAM;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.firepit.base.host.HostFiles;
import dev.firepit.sandbox.diff.FilePatch;
import dev.firepit.sandbox.diff.GitFormat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;

/**
 * A local file as a patch sees it.
 *
 * @param mode one of {@link GitFormat}'s
 * @param content for a link, its target
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record LocalFile(int mode, int permissions, byte[] content, String id) {
    static final LocalFile NONE = new LocalFile(ABSENT, 0, new byte[0], "");

    /** A folder counts as no file. The result is empty for what no patch can describe, such as a pipe. */
    static Optional<LocalFile> read(Path path) throws IOException {
        BasicFileAttributes status;
        try {
            status = Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS);
        } catch (NoSuchFileException e) {
            return Optional.of(NONE);
        }
        if (status.isDirectory()) {
            return Optional.of(NONE);
        }
        if (status.isOther() || status.size() > GitFormat.MAX_FILE_BYTES) {
            return Optional.empty();
        }
        if (status.isSymbolicLink()) {
            byte[] target = Files.readSymbolicLink(path).toString().getBytes(UTF_8);
            return Optional.of(new LocalFile(LINK, 0, target, GitFormat.blobId(target)));
        }
        int permissions = (int) Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS) & 0777;
        byte[] content = Files.readAllBytes(path);
        return Optional.of(new LocalFile(
                (permissions & 0100) == 0 ? FILE : PROGRAM, permissions, content, GitFormat.blobId(content)));
    }

    /** Whether the patch would lose nothing of it. A local change of its mode is kept, if it stays a file. */
    boolean isBefore(FilePatch patch) {
        boolean staysFile = isFile(patch.oldMode()) && isFile(patch.newMode());
        return (staysFile ? isFile(mode) : mode == patch.oldMode())
                && (mode == ABSENT || patch.changesOnlyMode() || id.equals(patch.oldId()));
    }

    boolean hasNewContent(FilePatch patch) {
        return (isFile(mode) ? isFile(patch.newMode()) : mode == patch.newMode())
                && (mode == ABSENT || patch.changesOnlyMode() || id.equals(patch.newId()));
    }

    boolean isAfter(FilePatch patch) {
        return hasNewContent(patch) && (mode == patch.newMode() || patch.oldMode() == patch.newMode());
    }

    /** Makes a new file or link that is this one, patched. */
    void writeSuccessor(FilePatch patch, Path draft) throws IOException {
        boolean sameKind = (mode == LINK) == (patch.newMode() == LINK);
        byte[] fresh = hasNewContent(patch) ? content : patch.applyTo(sameKind ? content : NONE.content);
        if (patch.newMode() == LINK) {
            HostFiles.makeLink(draft, fresh);
            return;
        }
        // The umask applies to these.
        String initial = patch.newMode() == PROGRAM ? "rwxrwxrwx" : "rw-rw-rw-";
        Files.createFile(draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(initial)));
        Files.write(draft, fresh);
        if (isFile(mode)) {
            int execute = patch.newMode() == PROGRAM ? 0100 | ((permissions & 0044) >> 2) : 0;
            HostFiles.setMode(draft, patch.oldMode() == patch.newMode() ? permissions : (permissions & 0666) | execute);
        }
    }

    private static boolean isFile(int mode) {
        return mode == FILE || mode == PROGRAM;
    }
}
