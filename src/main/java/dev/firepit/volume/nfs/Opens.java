package dev.firepit.volume.nfs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.volume.VolumeSpace;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The operations that open and close regular files. A guest may always open again what it had open before. */
final class Opens {
    private static final int FOR_READING = 1;
    private static final int FOR_WRITING = 2;

    private static final int UNCHECKED = 0;
    private static final int GUARDED = 1;

    private static final int BY_NAME = 0;
    private static final int AFTER_RESTART = 1;
    private static final int BY_HANDLE = 4;

    private static final int HAS_POSIX_LOCKS = 4;
    private static final int NO_DELEGATION = 0;
    private static final int MAX_OWNER_BYTES = 128;
    private static final int MAX_TESTED_IDS = 64;

    private record Creation(boolean exclusive, AttributeChange attributes) {}

    private final NfsCall call;
    private final NfsExport export;
    private final int access;
    private final String owner;
    private final @Nullable Creation creation;
    private @Nullable ChangingFolder folder;
    private boolean created;

    private Opens(NfsCall call) throws IOException {
        this.call = call;
        export = call.export();
        XdrReader in = call.in;
        in.skip(Integer.BYTES);
        access = in.int32();
        // Linux never denies others a share of a file.
        in.skip(Integer.BYTES);
        owner = readOwner(in);
        creation = in.flag() ? readCreation(in) : null;
    }

    static String readOwner(XdrReader in) throws NfsException {
        in.skip(Long.BYTES);
        return in.slice(MAX_OWNER_BYTES).toString(ISO_8859_1);
    }

    private static Creation readCreation(XdrReader in) throws NfsException {
        int mode = in.int32();
        if (mode != UNCHECKED && mode != GUARDED) {
            throw NfsStatus.NOTSUPP.error();
        }
        return new Creation(mode == GUARDED, AttributeChange.read(in));
    }

    static void open(NfsCall call) throws IOException {
        new Opens(call).open();
    }

    private void open() throws IOException {
        int claim = call.in.int32();
        ConfinedFile file = switch (claim) {
            case BY_NAME -> byName(call.in.name());
            // The file must still have a name. If it was replaced, the guest then looks for the new one.
            case BY_HANDLE -> call.closeLater(export.finder().find(call.handle(), false));
            case AFTER_RESTART -> {
                call.in.skip(Integer.BYTES);
                yield call.closeLater(export.finder().find(call.handle(), true));
            }
            default -> throw NfsStatus.NOTSUPP.error();
        };
        FileStatus status = file.status();
        FileAccess.requireRegular(status);
        if (isForWriting()) {
            export.requireWritable();
        }
        if (!created && claim != AFTER_RESTART) {
            requireAllowed(status);
        }
        long attributesSet = created ? FileAttribute.bitmapOf(FileAttribute.MODE) : 0;
        if (!created && creation != null && Objects.equals(creation.attributes.size(), 0L)) {
            FileAccess.truncate(call, FileAccess.fileFor(call, StateId.NONE, true), 0);
            attributesSet = FileAttribute.bitmapOf(FileAttribute.SIZE);
        }

        hold(file).nextId().write(call.out);
        if (folder == null) {
            call.out.flag(false).int64(0).int64(0);
        } else {
            folder.writeChange(call.out);
        }
        call.out.int32(HAS_POSIX_LOCKS).bitmap(attributesSet).int32(NO_DELEGATION);
    }

    private boolean isForWriting() {
        return (access & FOR_WRITING) != 0;
    }

    private void requireAllowed(FileStatus file) throws NfsException {
        if ((access & FOR_READING) != 0) {
            call.user.requireReadable(file);
        }
        if (isForWriting()) {
            call.user.require(GuestUser.WRITE, file);
        }
    }

    private ConfinedFile byName(FileName name) throws IOException {
        ConfinedFile parent = call.file();
        if (creation == null) {
            return enter(new ChangingFolder(export.volume(), parent), name);
        }
        synchronized (export.volume().namespaceLock()) {
            var changing = new ChangingFolder(export.volume(), parent);
            if (!creation.exclusive && !call.isRepeat() && changing.find(name).isPresent()) {
                return enter(changing, name);
            }
            export.requireWritable();
            try {
                if (FolderChanges.mayAdd(call, changing, name)) {
                    export.growBy(
                            VolumeSpace.NAME_BYTES, () -> parent.create(name).close());
                }
            } catch (ErrnoException e) {
                // Another host, or the file API, was quicker.
                if (e.errno() == ErrnoException.EEXIST && !creation.exclusive) {
                    return enter(changing, name);
                }
                throw e;
            }
            ConfinedFile file = call.closeLater(parent.lookUp(name));
            call.user.takeOver(file, creation.attributes.modeOfNewFile(), false, changing.status);
            changing.noteChange();
            folder = changing;
            created = true;
            Lookups.enter(call, changing.status, name, file);
            return file;
        }
    }

    private ConfinedFile enter(ChangingFolder unchanged, FileName name) throws IOException {
        call.user.require(GuestUser.EXECUTE, unchanged.status);
        ConfinedFile file = call.closeLater(unchanged.file.lookUp(name));
        folder = unchanged;
        Lookups.enter(call, unchanged.status, name, file);
        return file;
    }

    /** All opens of one file by one user of the guest share a state. */
    private OpenFiles.State hold(ConfinedFile file) throws IOException {
        OpenFiles openFiles = call.client.openFiles();
        OpenFiles.State state = openFiles
                .find(call.handle(), other -> other.parent == null && other.owner.equals(owner))
                .orElse(null);
        if (state == null) {
            state = openFiles.add(export, call.handle(), owner, null, file.open(isForWriting()));
            FileStatus status = state.file.status();
            // It may have been deleted since it was found.
            if (status.links() == 0) {
                export.source().noteDeleted(status);
            }
        } else if (isForWriting() && !state.writable) {
            openFiles.replaceFile(state, file.open(true));
        }
        state.writable |= isForWriting();
        state.needsSync |= created;
        return state;
    }

    /** The descriptor stays as it is, since the guest may write again whenever it likes. */
    static void downgrade(NfsCall call) throws IOException {
        OpenFiles.State state = latestState(call);
        call.in.skip(3 * Integer.BYTES);
        state.nextId().write(call.out);
    }

    static void close(NfsCall call) throws IOException {
        call.in.skip(Integer.BYTES);
        OpenFiles.State state = latestState(call);
        try {
            // A guest doesn't pass on the fsync of a file that it hasn't written to.
            if (state.needsSync) {
                state.file.sync();
            }
        } finally {
            call.client.openFiles().close(state);
        }
        state.nextId().write(call.out);
    }

    private static OpenFiles.State latestState(NfsCall call) throws NfsException {
        StateId id = StateId.read(call.in);
        var _ = call.export();
        OpenFiles.State state = call.client.openFiles().require(id, call.handle());
        state.requireLatest(id);
        return state;
    }

    static void testStateIds(NfsCall call) throws NfsException {
        int count = call.in.count(MAX_TESTED_IDS);
        call.out.int32(count);
        for (int index = 0; index < count; index++) {
            boolean known = call.client.openFiles().find(StateId.read(call.in)).isPresent();
            call.out.int32(known ? NfsStatus.OK : NfsStatus.BAD_STATEID.code());
        }
    }
}
