package dev.firepit.vm.machine;

import dev.firepit.vm.agent.GuestStats;
import java.io.IOException;
import java.time.Duration;

/**
 * Gives the blocks that a guest has freed back to the host, by punching them out of the machine's own disk. Guests
 * don't discard as they delete, so the host reads them from the frozen filesystem's bitmaps, which works with any VMM
 * and any agent.
 */
public final class DiskTrim {
    /** Less than this isn't worth a freeze. */
    private static final long MIN_BYTES = 1 << 20;

    private static final Duration MAX_SEARCH_TIME = Duration.ofSeconds(1);

    /** A background trim pauses the guest only briefly. The next trim frees whatever is left. */
    private static final Duration MAX_PAUSE = Duration.ofSeconds(1);

    /** A trim before a capture gets longer, because whatever it leaves stays in the snapshot permanently. */
    private static final Duration MAX_PAUSE_BEFORE_CAPTURE = Duration.ofSeconds(15);

    private static final Duration MAX_PAUSE_TO_ERASE = Duration.ofMinutes(10);

    private static final Duration FREEZE_DEADLINE = Duration.ofSeconds(30);

    private DiskTrim() {}

    /** Estimates the bytes that a trim of a running machine would free, without making the guest wait or write. */
    public static long estimate(Machine machine) {
        FreedBlocks found = find(machine);
        GuestStats stats = machine.guest().stats();
        // The bitmaps on the disk lag behind the guest, by what it has freed or taken since it last wrote them.
        long lag = stats.diskTotalBytes() - stats.diskUsedBytes() - found.freeBytes();
        return found.storedBytes() + found.doubtfulBytes() + lag;
    }

    /** Whether there is enough to free. The guest must have just synced or frozen its filesystem. */
    public static boolean isWorthwhile(Machine machine) {
        return find(machine).storedBytes() >= MIN_BYTES;
    }

    /** Trims a running machine, and returns the bytes that it freed. No other call may pause or resume it meanwhile. */
    public static long run(Machine machine) {
        try (var _ = machine.guest().freeze(FREEZE_DEADLINE)) {
            return pauseAndPunch(machine, MAX_PAUSE).storedBytes();
        }
    }

    /** Trims a running machine before a capture, if that is worthwhile. Its guest must have just synced. */
    public static void beforeCapture(Machine machine) {
        if (isWorthwhile(machine)) {
            try (var _ = machine.guest().freeze(FREEZE_DEADLINE)) {
                pauseAndPunch(machine, MAX_PAUSE_BEFORE_CAPTURE);
            }
        }
    }

    /**
     * Trims a running machine however little that frees. Returns whether its disk is now sure to keep no content of a
     * deleted file.
     */
    public static boolean eraseDeletedFiles(Machine machine) {
        try (var _ = machine.guest().freeze(MAX_PAUSE_TO_ERASE)) {
            return pauseAndPunch(machine, MAX_PAUSE_TO_ERASE).complete();
        }
    }

    /** Trims a running or paused machine whose filesystem the caller has frozen. */
    static void beforeFrozenCapture(Machine machine) {
        if (machine.isPaused()) {
            punch(machine, MAX_PAUSE_BEFORE_CAPTURE);
        } else if (isWorthwhile(machine)) {
            pauseAndPunch(machine, MAX_PAUSE_BEFORE_CAPTURE);
        }
    }

    /**
     * A freeze can end at any time, with its connection or by the guest's root, and a free block may then get new data.
     * So the VM is paused first, and the punch goes ahead only if the disk itself then shows that it is still frozen.
     */
    private static FreedBlocks pauseAndPunch(Machine machine, Duration allowed) {
        FreedBlocks freed;
        try {
            // This bypasses Machine.pause, because callers must go on seeing a running sandbox.
            try {
                machine.vm().pause();
                freed = punch(machine, allowed);
            } finally {
                machine.vm().resume();
            }
        } catch (IOException e) {
            throw machine.vmmError("pause the VM to trim its disk", e);
        }
        machine.guest().setClock();
        return freed;
    }

    private static FreedBlocks find(Machine machine) {
        return FreedBlocks.find(machine.folder().disk(), machine.size().diskBytes(), MAX_SEARCH_TIME);
    }

    private static FreedBlocks punch(Machine machine, Duration allowed) {
        return FreedBlocks.punch(machine.folder().disk(), machine.size().diskBytes(), allowed);
    }
}
