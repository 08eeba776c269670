package dev.firepit.base.host;

import static dev.firepit.base.host.FileHandle.CREATE;
import static dev.firepit.base.host.FileHandle.EXCLUSIVE;
import static dev.firepit.base.host.FileHandle.NON_BLOCKING;
import static dev.firepit.base.host.FileHandle.NO_FOLLOW;
import static dev.firepit.base.host.FileHandle.READ;
import static dev.firepit.base.host.FileHandle.WRITE;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** Operations on the host's files that {@link Files} lacks. */
public final class HostFiles {
    /** The kernel cuts a longer request short. */
    private static final long READ_AHEAD_STEP = 2 << 20;

    private HostFiles() {}

    /** Makes {@code to} a new root-only file that shares the blocks of {@code from}. Follows no link. */
    public static void reflink(Path from, Path to) throws IOException {
        reflinkFrom(from, new ByteRange(0, 0), to);
    }

    /** Like {@link #reflink}, for one part of {@code from}. A part with no length reaches to its end. */
    public static void reflinkFrom(Path from, ByteRange part, Path to) throws IOException {
        try (var source = FileHandle.open(from, READ | NO_FOLLOW | NON_BLOCKING);
                var target = FileHandle.open(to, WRITE | CREATE | EXCLUSIVE)) {
            Syscalls.check(
                    Syscalls.reflink(source.number(), part.offset(), part.length(), target.number(), 0),
                    "reflink of " + from);
        }
    }

    /** Makes the part of {@code to} that starts at the offset share the blocks of all of {@code from}. */
    public static void reflinkInto(Path from, Path to, long offset) throws IOException {
        try (var source = FileHandle.open(from, READ | NO_FOLLOW | NON_BLOCKING);
                var target = FileHandle.open(to, WRITE | CREATE | NO_FOLLOW)) {
            Syscalls.check(Syscalls.reflink(source.number(), 0, 0, target.number(), offset), "reflink of " + from);
        }
    }

    /** Makes a range of {@code to} share the blocks of the same range of {@code from}. It must be of whole blocks. */
    public static void reflinkRange(Path from, Path to, ByteRange range) throws IOException {
        try (var source = FileHandle.open(from, READ | NO_FOLLOW | NON_BLOCKING);
                var target = FileHandle.open(to, WRITE | NO_FOLLOW)) {
            Syscalls.check(
                    Syscalls.reflink(source.number(), range.offset(), range.length(), target.number(), range.offset()),
                    "reflink of " + from);
        }
    }

    /** Makes or grows a file to this length, with its blocks reserved. */
    public static void preallocate(Path file, long length) throws IOException {
        try (var target = FileHandle.open(file, WRITE | CREATE)) {
            Syscalls.check(Syscalls.allocate(target.number(), length), file);
        }
    }

    /** Makes, grows or cuts a file to this length; what is added is a hole. */
    public static void setLength(Path file, long length) throws IOException {
        try (var target = new RandomAccessFile(file.toFile(), "rw")) {
            target.setLength(length);
        }
    }

    /** Returns the ranges of a sparse file that aren't holes. */
    public static List<ByteRange> dataRanges(Path file) throws IOException {
        var ranges = new ArrayList<ByteRange>();
        try (var source = FileHandle.open(file, READ | NO_FOLLOW | NON_BLOCKING)) {
            long end = 0;
            while (true) {
                long start = Syscalls.check(Syscalls.seek(source.number(), end, true), file);
                end = Syscalls.check(Syscalls.seek(source.number(), start, false), file);
                if (end <= start) {
                    return ranges;
                }
                ranges.add(new ByteRange(start, end - start));
            }
        }
    }

    /** Has the kernel start to read these parts into the page cache. */
    public static void readAhead(Path file, List<ByteRange> ranges) throws IOException {
        try (var source = FileHandle.open(file, READ | NO_FOLLOW | NON_BLOCKING)) {
            for (ByteRange range : ranges) {
                for (long at = range.offset(); at < range.end(); at += READ_AHEAD_STEP) {
                    long length = Math.min(READ_AHEAD_STEP, range.end() - at);
                    Syscalls.check(Syscalls.readAhead(source.number(), at, length), file);
                }
            }
        }
    }

    public static void readFully(FileChannel file, ByteBuffer into, long offset) throws IOException {
        for (int start = into.position(); into.hasRemaining(); ) {
            if (file.read(into, offset + into.position() - start) < 0) {
                throw new EOFException("a file ends before offset " + (offset + into.limit() - start));
            }
        }
    }

    public static void writeFully(FileChannel file, ByteBuffer from, long offset) throws IOException {
        for (int start = from.position(); from.hasRemaining(); ) {
            file.write(from, offset + from.position() - start);
        }
    }

    /** Makes a symbolic link with exactly these bytes as its target, where a {@link Path} would drop a trailing slash. */
    public static void makeLink(Path link, byte[] target) throws IOException {
        NativeLibrary.load();
        Syscalls.check(Syscalls.makeLink(Arrays.copyOf(target, target.length + 1), Syscalls.nulTerminated(link)), link);
    }

    public static void setMode(Path path, int mode) throws IOException {
        Files.setAttribute(path, "unix:mode", mode);
    }

    /** Waits until a file, or a folder's entries, are on the disk. */
    public static void sync(Path path) throws IOException {
        try (var channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }

    /** Has btrfs commit its open transaction. Callers share a commit, and no file's dirty pages are written for it. */
    public static void commitTransaction(Path path) throws IOException {
        try (var file = FileHandle.open(path, READ | NO_FOLLOW)) {
            Syscalls.check(Syscalls.commitTransaction(file.number()), "commit of " + path);
        }
    }

    /** Syncs several at once, which lets the filesystem commit them together. */
    public static void syncAll(List<Path> paths) throws IOException {
        Parallel.all(paths.stream().<Parallel.Step>map(path -> () -> sync(path)).toList());
    }

    /** Waits until all that was written to the path's filesystem is on the disk: quicker, for many files. */
    public static void syncFilesystem(Path path) {
        Subprocess.runSlow("sync", "--file-system", "--", path);
    }

    /** Replaces a file with a root-only one, durably and in one step. */
    public static void writeAtomically(Path file, byte[] content) throws IOException {
        Path folder = file.toAbsolutePath().resolveSibling(".");
        Path draft = Files.createTempFile(folder, ".draft", "");
        try {
            Files.write(draft, content);
            sync(draft);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
        sync(folder);
    }

    public static Path makePrivateFolder(Path folder) throws IOException {
        Files.createDirectories(folder.toAbsolutePath().resolveSibling("."));
        return Files.createDirectories(
                folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }

    public static void setOwner(Path path, int uid) throws IOException {
        Files.setAttribute(path, "unix:uid", uid, NOFOLLOW_LINKS);
        Files.setAttribute(path, "unix:gid", uid, NOFOLLOW_LINKS);
    }

    /** The folder's entries in order of name; none if it is missing. */
    public static List<Path> list(Path folder) {
        try (var entries = Files.list(folder)) {
            return entries.sorted().toList();
        } catch (NoSuchFileException e) {
            return List.of();
        } catch (IOException e) {
            throw FirepitException.couldNot("list " + folder, e);
        }
    }

    /** Deletes a file or a whole folder, if it exists, without following links. */
    public static void deleteTree(Path path) {
        if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
            list(path).forEach(HostFiles::deleteTree);
        }
        deleteEntry(path);
    }

    /**
     * Like {@link #deleteTree}, for untrusted files, which may be nested to any depth and have names in no valid
     * encoding.
     */
    public static void deleteDeepTree(Path path) {
        if (Files.exists(path, NOFOLLOW_LINKS)) {
            Subprocess.runSlow("rm", "--recursive", "--force", "--one-file-system", "--", path);
        }
    }

    /** Like {@link #deleteDeepTree}, for a folder that may hold btrfs subvolumes. */
    public static void deleteWithSubvolumes(Path path) {
        try {
            TreeRemover.removeWithSubvolumes(path);
        } catch (IOException e) {
            throw FirepitException.couldNot("delete " + path, e);
        }
    }

    /** Deletes one name, if it exists. Unlike {@link #deleteTree}, it is safe in a folder that a VMM can change. */
    public static void deleteEntry(Path path) {
        try {
            Files.deleteIfExists(path);
        } catch (IOException e) {
            throw FirepitException.couldNot("delete " + path, e);
        }
    }

    /**
     * Deletes an empty folder, if it exists. What is mounted there is detached, and lasts while something has it open.
     */
    public static void deleteMountPoint(Path folder) {
        try {
            Files.deleteIfExists(folder);
        } catch (IOException busy) {
            Subprocess.run("umount", "--lazy", folder);
            deleteEntry(folder);
        }
    }

    /** Deletes a regular file's name now, and leaves freeing its pages and blocks, which is slow, to a thread. */
    public static void deleteWithoutWaiting(Path file) throws IOException {
        deleteWithoutWaiting(file, () -> {});
    }

    /** Like {@link #deleteWithoutWaiting(Path)}. That thread then runs {@code afterwards}, even if this throws. */
    public static void deleteWithoutWaiting(Path file, Runnable afterwards) throws IOException {
        var freeing = new Undo();
        freeing.add(afterwards);
        try {
            freeing.add(FileHandle.open(file, READ | NO_FOLLOW | NON_BLOCKING)::close);
            Files.delete(file);
        } finally {
            Thread.ofPlatform().daemon().start(freeing::close);
        }
    }

    public static String sha256(Path file) throws IOException {
        try (var content = new DigestInputStream(Files.newInputStream(file), newSha256())) {
            content.transferTo(OutputStream.nullOutputStream());
            return HexFormat.of().formatHex(content.getMessageDigest().digest());
        }
    }

    public static String sha256(byte[] content) {
        return HexFormat.of().formatHex(newSha256().digest(content));
    }

    public static MessageDigest newSha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JDK has SHA-256", e);
        }
    }
}
