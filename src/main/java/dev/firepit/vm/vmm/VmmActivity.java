package dev.firepit.vm.vmm;

import dev.firepit.base.host.HostInfo;
import java.io.File;
import java.util.Arrays;

/**
 * What a VMM is doing, as the host's kernel sees it. This tells one that is slow from one that is stuck.
 *
 * @param ticks the CPU time of its main thread, which in both VMMs is the one that answers
 * @param waitsForHost whether that thread wants a CPU, or any thread waits for a disk
 */
public record VmmActivity(long ticks, boolean waitsForHost) {
    private static final int USER_TICKS = 11;
    private static final int SYSTEM_TICKS = 12;

    public static VmmActivity of(int pid) {
        String[] main = stat(pid, String.valueOf(pid));
        String[] threads = new File("/proc/" + pid + "/task").list();
        if (threads == null || main.length <= SYSTEM_TICKS) {
            return new VmmActivity(0, false);
        }
        return new VmmActivity(
                Long.parseLong(main[USER_TICKS]) + Long.parseLong(main[SYSTEM_TICKS]),
                main[0].equals("R") || Arrays.stream(threads).anyMatch(thread -> stat(pid, thread)[0].equals("D")));
    }

    /** The fields from the state on, or one empty field if the thread has ended. */
    private static String[] stat(int pid, String thread) {
        String stat = HostInfo.read("/proc/%d/task/%s/stat".formatted(pid, thread));
        return stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1);
    }
}
