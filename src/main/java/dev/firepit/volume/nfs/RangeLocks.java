package dev.firepit.volume.nfs;

import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.ServedFiles;
import java.io.IOException;
import java.util.Optional;

/**
 * The operations that lock ranges of a file. Each process of a guest gets a descriptor of its own on the host, and its
 * locks are that descriptor's. So the host's kernel decides what conflicts, or a shared filesystem does across hosts.
 */
final class RangeLocks {
    private static final int SHARED = 1;
    private static final int EXCLUSIVE = 2;
    private static final int SHARED_WAITING = 3;
    private static final int EXCLUSIVE_WAITING = 4;

    /** The protocol's length of a range that has no end. Linux's is 0. */
    private static final long TO_THE_END = -1;

    private RangeLocks() {}

    static void lock(NfsCall call) throws IOException {
        int type = call.in.int32();
        boolean reclaim = call.in.flag();
        ByteRange range = readRange(call.in);
        NfsExport export = call.export();
        if (isExclusive(type)) {
            export.requireWritable();
        }
        try (var undo = new Undo()) {
            OpenFiles.State holder = readHolder(call, undo);
            call.client.openFiles().requireRoomForRange(holder, range, true);
            if (reclaim) {
                reclaim(call, holder, isExclusive(type), range);
            } else if (!acquire(call, holder, type, range)) {
                return;
            }
            call.client.openFiles().noteRange(holder, range, true);
            undo.dismiss();
            holder.nextId().write(call.out);
        }
    }

    /** Finds or makes the descriptor of the process. One that is made is closed again by {@code undo}. */
    private static OpenFiles.State readHolder(NfsCall call, Undo undo) throws IOException {
        OpenFiles openFiles = call.client.openFiles();
        XdrReader in = call.in;
        if (!in.flag()) {
            OpenFiles.State holder = requireHolder(call, StateId.read(in));
            in.skip(Integer.BYTES);
            return holder;
        }
        in.skip(Integer.BYTES);
        OpenFiles.State open = openFiles.require(StateId.read(in), call.handle());
        in.skip(Integer.BYTES);
        String owner = Opens.readOwner(in);
        if (open.parent != null) {
            throw NfsStatus.BAD_STATEID.error();
        }
        Optional<OpenFiles.State> known =
                openFiles.find(open.handle, state -> open.equals(state.parent) && state.owner.equals(owner));
        if (known.isPresent()) {
            return known.get();
        }
        ConfinedFile file = open.file.open(!open.export.source().readOnly());
        return undo.add(openFiles.add(open.export, open.handle, owner, open, file), openFiles::close);
    }

    private static OpenFiles.State requireHolder(NfsCall call, StateId id) throws NfsException {
        OpenFiles.State state = call.client.openFiles().require(id, call.handle());
        if (state.parent == null) {
            throw NfsStatus.BAD_STATEID.error();
        }
        return state;
    }

    /** If this is refused, the guest's kernel fails every later read and write under that lock with EIO. */
    private static void reclaim(NfsCall call, OpenFiles.State holder, boolean exclusive, ByteRange range)
            throws IOException {
        LockHistory history = holder.export.volume().lockHistory();
        if (!call.client.mayReclaimLocks() || !ServedFiles.tryLock(holder.file, exclusive, range)) {
            throw NfsStatus.RECLAIM_BAD.error();
        }
        // Read the history only now, so that nobody can lock and unlock the file after it was read.
        if (!holder.export.trustsReclaims()
                && !history.mayReclaim(holder.handle.inode(), call.client.sandbox(), exclusive)) {
            release(call, holder, range);
            throw NfsStatus.RECLAIM_BAD.error();
        }
    }

    /** Returns false if the request was postponed. */
    private static boolean acquire(NfsCall call, OpenFiles.State holder, int type, ByteRange range) throws IOException {
        SharedVolume volume = holder.export.volume();
        if (call.client.service().isAdopting() || volume.isInGrace()) {
            if (call.postpone()) {
                return false;
            }
            throw NfsStatus.GRACE.error();
        }
        if (!ServedFiles.tryLock(holder.file, isExclusive(type), range)) {
            if ((type == SHARED_WAITING || type == EXCLUSIVE_WAITING) && call.postpone()) {
                return false;
            }
            throw deny(call, new ServedFiles.HeldLock(range, true));
        }
        try {
            volume.lockHistory().record(holder.handle.inode(), call.client.sandbox(), isExclusive(type));
        } catch (ErrnoException e) {
            release(call, holder, range);
            throw e;
        }
        return true;
    }

    static void test(NfsCall call) throws IOException {
        boolean exclusive = isExclusive(call.in.int32());
        ByteRange range = readRange(call.in);
        String owner = Opens.readOwner(call.in);
        FileAccess.requireRegular(call.file().status());
        Optional<OpenFiles.State> own =
                call.client.openFiles().find(call.handle(), state -> state.parent != null && state.owner.equals(owner));
        ConfinedFile file =
                own.isPresent() ? own.get().file : call.closeLater(call.file().open(false));
        Optional<ServedFiles.HeldLock> conflict = ServedFiles.conflict(file, exclusive, range);
        if (conflict.isPresent()) {
            throw deny(call, conflict.get());
        }
    }

    private static NfsException deny(NfsCall call, ServedFiles.HeldLock held) {
        ByteRange range = held.range();
        call.out.int64(range.offset()).int64(range.length() == 0 ? TO_THE_END : range.length());
        // Its owner is left empty.
        call.out.int32(held.exclusive() ? EXCLUSIVE : SHARED).int64(0).text("");
        return NfsStatus.DENIED.error();
    }

    static void unlock(NfsCall call) throws IOException {
        call.in.skip(2 * Integer.BYTES);
        var _ = call.export();
        OpenFiles.State holder = requireHolder(call, StateId.read(call.in));
        ByteRange range = readRange(call.in);
        call.client.openFiles().requireRoomForRange(holder, range, false);
        release(call, holder, range);
        holder.nextId().write(call.out);
    }

    private static void release(NfsCall call, OpenFiles.State holder, ByteRange range) throws ErrnoException {
        ServedFiles.unlock(holder.file, range);
        call.client.openFiles().noteRange(holder, range, false);
    }

    static void free(NfsCall call) throws NfsException {
        OpenFiles openFiles = call.client.openFiles();
        openFiles.close(openFiles
                .find(StateId.read(call.in))
                .filter(state -> state.parent != null)
                .orElseThrow(NfsStatus.BAD_STATEID::error));
    }

    private static boolean isExclusive(int type) {
        return type == EXCLUSIVE || type == EXCLUSIVE_WAITING;
    }

    private static ByteRange readRange(XdrReader in) throws NfsException {
        long offset = in.int64();
        long length = in.int64();
        if (offset < 0 || length == 0) {
            throw NfsStatus.INVAL.error();
        }
        return new ByteRange(offset, length < 0 || length > Long.MAX_VALUE - offset ? 0 : length);
    }
}
