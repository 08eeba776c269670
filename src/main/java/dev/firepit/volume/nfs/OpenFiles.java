package dev.firepit.volume.nfs;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.ConfinedFile;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The files that one guest has open or locked. Each holds a descriptor on the host, so their number is limited. */
final class OpenFiles {
    private static final int MAX_DESCRIPTORS = 16_384;

    /** Each takes memory in the host's kernel. */
    static final int MAX_LOCKED_RANGES = 16_384;

    /** A guest gets this many even when other guests have used up the host's share. */
    private static final int GUARANTEED_DESCRIPTORS = 64;

    /** An open file, or a descriptor that holds the locks of one process on an open file. */
    static final class State {
        final long number;
        final NfsExport export;
        final NfsHandle handle;
        final String owner;

        /** For locks: the open file that they end with. */
        final @Nullable State parent;

        volatile ConfinedFile file;
        boolean writable;

        /** Whether it was created by this open, and may not be on the disk yet. */
        boolean needsSync;

        private final LockedRanges locked = new LockedRanges();
        private int version;

        private State(
                long number,
                NfsExport export,
                NfsHandle handle,
                String owner,
                @Nullable State parent,
                ConfinedFile file) {
            this.number = number;
            this.export = export;
            this.handle = handle;
            this.owner = owner;
            this.parent = parent;
            this.file = file;
        }

        StateId nextId() {
            return new StateId(++version, number);
        }

        /** A close that crossed another open of the same file must not undo it. */
        void requireLatest(StateId id) throws NfsException {
            if (id.version() != 0 && id.version() != version) {
                throw NfsStatus.OLD_STATEID.error();
            }
        }
    }

    private final DescriptorBudget budget;
    private final Map<Long, State> byNumber = new HashMap<>();
    private final Map<NfsHandle, List<State>> byHandle = new HashMap<>();
    private int lockedRanges;

    /** It starts anywhere, so that no id from an earlier server is taken for one of this. */
    private long lastNumber = UUID.randomUUID().getLeastSignificantBits() >>> 2;

    OpenFiles(DescriptorBudget budget) {
        this.budget = budget;
    }

    /** Takes the descriptor over, and closes it if it fails. */
    synchronized State add(NfsExport export, NfsHandle handle, String owner, @Nullable State parent, ConfinedFile file)
            throws NfsException {
        if (export.isClosed()) {
            file.close();
            throw NfsStatus.STALE.error();
        }
        if (byNumber.size() >= MAX_DESCRIPTORS || !budget.take(byNumber.size() < GUARANTEED_DESCRIPTORS)) {
            file.close();
            throw NfsStatus.RESOURCE.error();
        }
        var state = new State(++lastNumber, export, handle, owner, parent, file);
        byNumber.put(state.number, state);
        export.source().noteOpen(handle.inode());
        byHandle.computeIfAbsent(handle, _ -> new ArrayList<>(1)).add(state);
        return state;
    }

    /** Gives an open file a descriptor that may also write. */
    synchronized void replaceFile(State state, ConfinedFile file) {
        state.file.close();
        state.file = file;
        if (!byNumber.containsKey(state.number)) {
            file.close();
        }
    }

    synchronized Optional<State> find(StateId id) {
        return Optional.ofNullable(byNumber.get(id.number()));
    }

    synchronized Optional<State> find(NfsHandle handle, Predicate<State> test) {
        return byHandle.getOrDefault(handle, List.of()).stream().filter(test).findFirst();
    }

    State require(StateId id, NfsHandle handle) throws NfsException {
        return find(id).filter(state -> state.handle.equals(handle)).orElseThrow(NfsStatus.BAD_STATEID::error);
    }

    /** Refuses a lock, or an unlock that would make two ranges of one, while the guest has too many. */
    synchronized void requireRoomForRange(State holder, ByteRange range, boolean locking) throws NfsException {
        if (lockedRanges >= MAX_LOCKED_RANGES && (locking || holder.locked.wouldSplit(range))) {
            throw NfsStatus.RESOURCE.error();
        }
    }

    /** Call this after the kernel has locked or unlocked the range. */
    synchronized void noteRange(State holder, ByteRange range, boolean locked) {
        if (byNumber.containsKey(holder.number)) {
            lockedRanges -= holder.locked.count();
            if (locked) {
                holder.locked.add(range);
            } else {
                holder.locked.remove(range);
            }
            lockedRanges += holder.locked.count();
        }
    }

    /** Closes an open file and its locks, or only the locks. */
    synchronized void close(State closing) {
        remove(byHandle.getOrDefault(closing.handle, List.of()), state -> closing.equals(state.parent));
        remove(List.of(closing), state -> byNumber.containsKey(state.number));
    }

    synchronized void closeIf(Predicate<State> test) {
        remove(byNumber.values(), test);
    }

    private void remove(Collection<State> candidates, Predicate<State> test) {
        for (State state : candidates.stream().filter(test).toList()) {
            byNumber.remove(state.number);
            byHandle.computeIfPresent(
                    state.handle, (_, states) -> states.remove(state) && states.isEmpty() ? null : states);
            // This comes first, since the close frees the inode's number for another file.
            state.export.source().noteClosed(state.handle.inode());
            state.file.close();
            lockedRanges -= state.locked.count();
            budget.release();
        }
    }
}
