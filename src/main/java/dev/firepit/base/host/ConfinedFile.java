package dev.firepit.base.host;

import static dev.firepit.base.host.ErrnoException.EBADF;
import static dev.firepit.base.host.ErrnoException.EINVAL;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A descriptor of a file in a tree that a hostile guest may change at any moment. From it, only the file itself and
 * what is below it can be reached: no call follows a symbolic link, goes up, crosses a mount, or opens a pipe or a
 * device. Many threads may use one at once, and a close takes effect when their calls have ended.
 *
 * <p>{@link #lookUp} only pins a file. Reading, writing, listing and syncing need the result of {@link #open}. What is
 * created belongs to root alone until {@link #setOwner} and then {@link #setMode} have been called.
 */
public final class ConfinedFile implements AutoCloseable {
    /** For {@link #setOwner}: leaves that id as it is. */
    public static final int UNCHANGED = -1;

    /** For {@link #list}: goes on after the entries that this descriptor last returned. */
    public static final long NEXT = -1;

    private static final int UTIME_OMIT = (1 << 30) - 2;

    /** An entry of a folder. {@code next} is the position at which a listing goes on after it. */
    public record Child(FileName name, long inode, long next) {}

    public record Capacity(long totalBytes, long freeBytes) {}

    interface Call {
        long with(int fd) throws ErrnoException;
    }

    private final int fd;
    private final AtomicInteger users = new AtomicInteger(1);
    private final AtomicBoolean closed = new AtomicBoolean();

    ConfinedFile(long fd) {
        this.fd = (int) fd;
    }

    /** Opens the top of a tree. No guest may have a say in this path. */
    public static ConfinedFile openRoot(Path folder) throws ErrnoException {
        NativeLibrary.load();
        int onlyFolder = 0200000;
        return new ConfinedFile(check(Syscalls.open(Syscalls.nulTerminated(folder), FileHandle.READ | onlyFolder, 0)));
    }

    /** Pins an entry of this folder, of any type. */
    public ConfinedFile lookUp(FileName name) throws ErrnoException {
        return new ConfinedFile(use(folder -> ConfinedCalls.lookUp(folder, name.raw)));
    }

    /** Pins what these names lead to, or this folder itself if there are none. A link on the way gives ELOOP. */
    public ConfinedFile lookUp(List<FileName> names) throws ErrnoException {
        var path = new ByteArrayOutputStream();
        for (FileName name : names) {
            if (path.size() > 0) {
                path.write('/');
            }
            path.writeBytes(name.raw);
        }
        byte[] bytes = names.isEmpty() ? new byte[] {'.'} : path.toByteArray();
        return new ConfinedFile(use(folder -> ConfinedCalls.lookUp(folder, bytes)));
    }

    /** Opens this regular file or folder anew. Any other type gives EINVAL. */
    public ConfinedFile open(boolean writable) throws ErrnoException {
        return new ConfinedFile(use(file -> ConfinedCalls.reopen(file, writable)));
    }

    /** Makes a regular file, which mustn't exist, and opens it for reading and writing. */
    public ConfinedFile create(FileName name) throws ErrnoException {
        return new ConfinedFile(use(folder -> ConfinedCalls.create(folder, name.raw)));
    }

    public FileStatus status() throws ErrnoException {
        return status(new byte[0]);
    }

    public FileStatus statusOf(FileName name) throws ErrnoException {
        return status(name.raw);
    }

    private FileStatus status(byte[] name) throws ErrnoException {
        var fields = new long[ConfinedCalls.STATUS_FIELDS];
        use(file -> ConfinedCalls.status(file, name, fields));
        return FileStatus.of(fields);
    }

    public void makeFolder(FileName name) throws ErrnoException {
        use(folder -> ConfinedCalls.makeFolder(folder, name.raw));
    }

    /** Makes a {@link FileStatus#FIFO} or a {@link FileStatus#SOCKET}. A device gives EPERM. */
    public void makeSpecial(FileName name, int type) throws ErrnoException {
        use(folder -> ConfinedCalls.makeSpecial(folder, name.raw, type));
    }

    public void makeSymlink(FileName name, byte[] target) throws ErrnoException {
        for (byte each : target) {
            if (each == 0) {
                throw new ErrnoException(EINVAL);
            }
        }
        use(folder -> ConfinedCalls.makeSymlink(folder, name.raw, target));
    }

    public byte[] readSymlink() throws ErrnoException {
        var target = new byte[ConfinedCalls.TARGET_BYTES];
        return Arrays.copyOf(target, (int) use(file -> ConfinedCalls.readSymlink(file, target)));
    }

    /** Gives this file another name. The caller must make sure that the folder is in the same tree. */
    public void linkInto(ConfinedFile folder, FileName name) throws ErrnoException {
        use(file -> folder.use(into -> ConfinedCalls.link(file, into, name.raw)));
    }

    /** Moves an entry, in place of any of the new name. The caller must make sure that it stays in the same tree. */
    public void rename(FileName name, ConfinedFile folder, FileName newName) throws ErrnoException {
        use(from -> folder.use(to -> ConfinedCalls.rename(from, name.raw, to, newName.raw)));
    }

    /** Removes an entry that isn't a folder. */
    public void unlink(FileName name) throws ErrnoException {
        use(folder -> ConfinedCalls.remove(folder, name.raw, false));
    }

    public void removeEmptyFolder(FileName name) throws ErrnoException {
        use(folder -> ConfinedCalls.remove(folder, name.raw, true));
    }

    /**
     * Returns some of this folder's entries, without {@code .} and {@code ..}, or none at its end.
     *
     * @param position 0, a {@link Child#next}, or {@link #NEXT}
     */
    public synchronized List<Child> list(long position) throws ErrnoException {
        var bytes = new byte[ConfinedCalls.LIST_BYTES];
        var records = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
        var children = new ArrayList<Child>();
        for (long from = position; children.isEmpty(); from = NEXT) {
            long start = from;
            long length = use(folder -> ConfinedCalls.list(folder, start, bytes));
            if (length == 0) {
                break;
            }
            // Each is a linux_dirent64: the inode, the next position, the record's length, the type and the name.
            for (int at = 0; at < length; at += records.getShort(at + 16)) {
                int end = at + 19;
                while (bytes[end] != 0) {
                    end++;
                }
                byte[] name = Arrays.copyOfRange(bytes, at + 19, end);
                if (!FileName.isDots(name)) {
                    children.add(new Child(FileName.of(name), records.getLong(at), records.getLong(at + 8)));
                }
            }
        }
        return children;
    }

    /** Does nothing to a symbolic link, which has no mode of its own. */
    public void setMode(int permissions) throws ErrnoException {
        use(file -> ConfinedCalls.setMode(file, permissions));
    }

    /** As everywhere, this clears a regular file's setuid and setgid bits. */
    public void setOwner(int uid, int gid) throws ErrnoException {
        use(file -> ConfinedCalls.setOwner(file, uid, gid));
    }

    /** A time that is null stays as it is. */
    public void setTimes(@Nullable Instant accessed, @Nullable Instant modified) throws ErrnoException {
        use(file -> ConfinedCalls.setTimes(
                file,
                accessed == null ? 0 : accessed.getEpochSecond(),
                accessed == null ? UTIME_OMIT : accessed.getNano(),
                modified == null ? 0 : modified.getEpochSecond(),
                modified == null ? UTIME_OMIT : modified.getNano()));
    }

    public void setLength(long length) throws ErrnoException {
        use(file -> ConfinedCalls.setLength(file, length));
    }

    /** Reads until the buffer is full or the file ends, and returns how many bytes that was. */
    public int read(ByteBuffer into, long offset) throws ErrnoException {
        int total = 0;
        for (int count = 1; count > 0 && into.hasRemaining(); total += count) {
            count = transfer(into, offset + total, false);
        }
        return total;
    }

    /** Writes all that remains in the buffer. */
    public void write(ByteBuffer from, long offset) throws ErrnoException {
        for (long at = offset; from.hasRemaining(); ) {
            at += transfer(from, at, true);
        }
    }

    private int transfer(ByteBuffer buffer, long offset, boolean writing) throws ErrnoException {
        int start = buffer.position();
        int length = buffer.remaining();
        int count = (int) use(file -> buffer.hasArray()
                ? ConfinedCalls.transferArray(
                        file, buffer.array(), buffer.arrayOffset() + start, length, offset, writing)
                : ConfinedCalls.transferDirect(file, buffer, start, length, offset, writing));
        buffer.position(start + count);
        return count;
    }

    /** The first range of data at or after the offset. It has no length if only a hole is left. */
    public ByteRange nextData(long offset) throws ErrnoException {
        long start = use(file -> Syscalls.seek(file, offset, true));
        return new ByteRange(start, Math.max(0, use(file -> Syscalls.seek(file, start, false)) - start));
    }

    /** Has the filesystem copy the start of a range to the same place in another file. Returns how much it copied. */
    public long copyTo(ConfinedFile target, ByteRange range) throws ErrnoException {
        return use(from -> target.use(to -> ConfinedCalls.copyRange(from, to, range.offset(), range.length())));
    }

    /** Waits until this file, or this folder's entries, are on the disk. */
    public void sync() throws ErrnoException {
        use(file -> ConfinedCalls.sync(file, false));
    }

    public void syncFilesystem() throws ErrnoException {
        use(file -> ConfinedCalls.sync(file, true));
    }

    /** The size and the free space of the filesystem. */
    public Capacity capacity() throws ErrnoException {
        var fields = new long[2];
        use(file -> ConfinedCalls.space(file, fields));
        return new Capacity(fields[0], fields[1]);
    }

    /** Makes an empty btrfs subvolume in this folder. */
    public void makeSubvolume(FileName name) throws ErrnoException {
        use(folder -> ConfinedCalls.makeSubvolume(folder, name.raw, -1));
    }

    /** Makes a writable snapshot of a btrfs subvolume in this folder. It is on the disk when this returns. */
    public void makeSnapshot(FileName name, ConfinedFile subvolume) throws ErrnoException {
        use(folder -> subvolume.use(source -> ConfinedCalls.makeSubvolume(folder, name.raw, source)));
    }

    /** Deletes a btrfs subvolume with all that it holds. The kernel frees its space in the background. */
    public void deleteSubvolume(FileName name) throws ErrnoException {
        use(folder -> ConfinedCalls.deleteSubvolume(folder, name.raw));
    }

    long use(Call call) throws ErrnoException {
        if (users.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
            throw new ErrnoException(EBADF);
        }
        try {
            return check(call.with(fd));
        } finally {
            release();
        }
    }

    static long check(long result) throws ErrnoException {
        if (result < 0) {
            throw new ErrnoException((int) -result);
        }
        return result;
    }

    private void release() {
        if (users.decrementAndGet() == 0) {
            Syscalls.close(fd);
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            release();
        }
    }
}
