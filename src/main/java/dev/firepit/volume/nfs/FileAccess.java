package dev.firepit.volume.nfs;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.FileStatus;
import dev.firepit.volume.BtrfsExtents;
import dev.firepit.volume.VolumeSpace;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.util.Optional;

/** The operations that read and write a file's contents and attributes. */
final class FileAccess {
    private static final int UNSTABLE = 0;
    private static final int FILE_SYNC = 2;

    private FileAccess() {}

    static void read(NfsCall call) throws IOException {
        ConfinedFile file = fileFor(call, StateId.read(call.in), false);
        long offset = call.in.offset();
        int wanted = Math.min(call.in.count(Integer.MAX_VALUE), NfsProtocol.MAX_DATA_BYTES);
        long left = Math.max(0, file.status().size() - offset);
        int endAt = call.out.reserve();
        int length = call.out.contents(file, offset, (int) Math.min(wanted, left));
        call.out.fill(endAt, length < wanted || length == left ? 1 : 0);
    }

    static void write(NfsCall call) throws IOException {
        ConfinedFile file = fileFor(call, StateId.read(call.in), true);
        long offset = call.in.offset();
        boolean stable = call.in.int32() != UNSTABLE;
        ByteBuf data = call.in.slice(NfsProtocol.MAX_DATA_BYTES);
        NfsExport export = call.export();
        if (offset > Long.MAX_VALUE - data.readableBytes()) {
            throw NfsStatus.FBIG.error();
        }
        synchronized (export.volume().lengthLock(call.handle().inode())) {
            FileStatus status = file.status();
            long before = export.volume().changeOf(status);
            long end = data.isReadable() ? offset + data.readableBytes() : 0;
            long growth = Math.max(0, growth(status, end));
            export.growBy(growth, () -> file.write(data.nioBuffer(), offset));
            noteWritten(export, file, before, growth);
        }
        if (stable) {
            sync(call, file);
        }
        call.out.int32(data.readableBytes()).int32(stable ? FILE_SYNC : UNSTABLE);
        call.out.int64(call.client.service().writeVerifier());
    }

    static void commit(NfsCall call) throws IOException {
        call.in.skip(Long.BYTES + Integer.BYTES);
        // The descriptor that did the writing is the one that learns of a write that failed later.
        Optional<OpenFiles.State> writer = call.client.openFiles().find(call.handle(), state -> state.writable);
        sync(
                call,
                writer.isPresent()
                        ? writer.get().file
                        : call.closeLater(call.file().open(false)));
        call.out.int64(call.client.service().writeVerifier());
    }

    private static void sync(NfsCall call, ConfinedFile file) throws IOException {
        file.sync();
        call.client
                .openFiles()
                .find(call.handle(), state -> state.needsSync)
                .ifPresent(state -> state.needsSync = false);
    }

    static void setAttributes(NfsCall call) throws IOException {
        StateId id = StateId.read(call.in);
        AttributeChange change = AttributeChange.read(call.in);
        NfsExport export = call.export();
        export.requireWritable();
        ConfinedFile file = call.file();
        FileStatus status = file.status();
        change.requireAllowed(call.user, status);
        long before = export.volume().changeOf(status);
        Long size = change.size();
        if (size != null) {
            truncate(call, fileFor(call, id, true), size);
        }
        change.apply(call.user, file);
        export.volume().noteChange(before, file.status());
        call.out.bitmap(change.bitmap());
    }

    /** A guest doesn't pass on an fsync that follows only a change of length. */
    static void truncate(NfsCall call, ConfinedFile file, long length) throws IOException {
        NfsExport export = call.export();
        FileStatus status;
        synchronized (export.volume().lengthLock(call.handle().inode())) {
            status = file.status();
            long before = export.volume().changeOf(status);
            long growth = growth(status, length);
            if (growth > 0) {
                export.growBy(growth, () -> file.setLength(length));
            } else {
                file.setLength(length);
                export.source().release(-growth);
                if (growth < 0) {
                    BtrfsExtents.trimAfterShrink(file);
                }
            }
            noteWritten(export, file, before, growth);
        }
        if (status.size() != length) {
            sync(call, file);
        }
    }

    private static void noteWritten(NfsExport export, ConfinedFile file, long changeBefore, long growth)
            throws IOException {
        FileStatus status = file.status();
        export.volume().noteChange(changeBefore, status);
        // A deleted file is counted apart from those that have names.
        if (status.links() == 0) {
            export.source().noteDeleted(status);
            export.source().release(growth);
        }
    }

    private static long growth(FileStatus file, long newLength) {
        return VolumeSpace.contentBytes(newLength) - VolumeSpace.contentBytes(file);
    }

    /** The descriptor of an open file, or a new one if the guest names none and the user has the right. */
    static ConfinedFile fileFor(NfsCall call, StateId id, boolean writing) throws IOException {
        NfsExport export = call.export();
        if (writing) {
            export.requireWritable();
        }
        if (!id.equals(StateId.NONE)) {
            OpenFiles.State state = call.client.openFiles().require(id, call.handle());
            OpenFiles.State open = requireNonNullElse(state.parent, state);
            if (writing && !open.writable) {
                throw NfsStatus.OPENMODE.error();
            }
            return open.file;
        }
        FileStatus status = call.file().status();
        requireRegular(status);
        if (writing) {
            call.user.require(GuestUser.WRITE, status);
        } else {
            call.user.requireReadable(status);
        }
        return call.closeLater(call.file().open(writing));
    }

    static void requireRegular(FileStatus file) throws NfsException {
        switch (file.type()) {
            case FileStatus.REGULAR -> {}
            case FileStatus.FOLDER -> throw NfsStatus.ISDIR.error();
            // On this answer, Linux looks the name up, and opens a pipe by itself.
            default -> throw NfsStatus.SYMLINK.error();
        }
    }
}
