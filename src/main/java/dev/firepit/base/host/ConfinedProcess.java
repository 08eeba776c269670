package dev.firepit.base.host;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A process in its own session and PID namespace, which outlives the server and can be found by the next one. */
public final class ConfinedProcess {
    private static final Duration EXIT_DEADLINE = Duration.ofSeconds(60);
    private static final int RUNNING = -1;
    private static final int SIGNALLED = 256;

    /**
     * Where and as whom a process runs.
     *
     * @param uid the user and group; 0 stays root
     */
    public record Confinement(Path folder, NetNamespace network, Optional<Path> cgroup, int uid) {}

    /** How a process ended: by a signal, or else with an exit code. */
    public record Exit(boolean bySignal, int number) {}

    private final int pid;
    private final FileHandle pidfd;
    private volatile @Nullable Exit exit;

    private ConfinedProcess(int pid, int pidfd) {
        this.pid = pid;
        this.pidfd = new FileHandle(pidfd);
    }

    /**
     * Starts it with no input and no environment. The {@code passed} descriptors are numbered from 3.
     *
     * @param output an existing file or named pipe, for both its standard output and its standard error
     */
    public static ConfinedProcess start(
            List<String> argv, Confinement confinement, Path output, List<FileHandle> passed) throws IOException {
        int[] numbers = new int[passed.size()];
        for (int i = 0; i < numbers.length; i++) {
            numbers[i] = passed.get(i).number();
        }
        Path group = confinement.cgroup().orElse(null);
        try (var folder = FileHandle.open(confinement.folder(), FileHandle.PATH_ONLY);
                var cgroup = group == null ? null : FileHandle.open(group, FileHandle.PATH_ONLY)) {
            long result = Syscalls.spawn(
                    (output.toAbsolutePath() + "\0" + String.join("\0", argv) + "\0").getBytes(UTF_8),
                    argv.size(),
                    folder.number(),
                    confinement.network().handle().number(),
                    cgroup == null ? -1 : cgroup.number(),
                    confinement.uid(),
                    numbers);
            Syscalls.check(result, argv.getFirst());
            return new ConfinedProcess((int) (result >> 32), (int) result);
        }
    }

    /** Finds the live process that {@link #fingerprint} described. */
    public static Optional<ConfinedProcess> find(String fingerprint) {
        String pid = fingerprint.split(" ", 2)[0];
        return pid.matches("\\d{1,9}")
                ? open(Integer.parseInt(pid), process -> process.fingerprint().equals(fingerprint))
                : Optional.empty();
    }

    /**
     * Whether the text is a complete {@link #fingerprint}. A truncated one would match no process, and so make a
     * running process look ended.
     */
    public static boolean isFingerprint(String text) {
        return text.matches("\\d+ \\d+ [0-9a-f-]{36}");
    }

    /** Finds a process by its standard output, for when a crash came before its fingerprint was kept. */
    public static Optional<ConfinedProcess> findWritingTo(Path output) {
        return ProcessHandle.allProcesses()
                .flatMap(handle -> open(
                        (int) handle.pid(),
                        process -> Files.isSameFile(Path.of("/proc/" + process.pid + "/fd/1"), output))
                        .stream())
                .findFirst();
    }

    private interface Filter {
        boolean accepts(ConfinedProcess process) throws IOException;
    }

    /** Tests the process after opening its pidfd, so that the pid can't be reused by another process in between. */
    private static Optional<ConfinedProcess> open(int pid, Filter filter) {
        NativeLibrary.load();
        int pidfd = Syscalls.openProcess(pid);
        if (pidfd < 0) {
            return Optional.empty();
        }
        var process = new ConfinedProcess(pid, pidfd);
        try {
            if (filter.accepts(process) && process.isAlive()) {
                return Optional.of(process);
            }
        } catch (IOException e) {
            // It ended meanwhile.
        }
        process.pidfd.close();
        return Optional.empty();
    }

    public int pid() {
        return pid;
    }

    /** The pid, start time and boot id, which together never name another process. */
    public String fingerprint() throws IOException {
        return fingerprint(pid);
    }

    static String fingerprint(long pid) throws IOException {
        String stat = Files.readString(Path.of("/proc/" + pid + "/stat"), ISO_8859_1);
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
        if (fields[0].equals("Z")) {
            throw new IOException("process " + pid + " has ended");
        }
        return pid + " " + fields[19] + " " + HostInfo.bootId();
    }

    public boolean isAlive() {
        try {
            return pidfd.use(this::reap) == RUNNING;
        } catch (IOException closed) {
            return false;
        }
    }

    private int reap(int fd) {
        int status = Syscalls.exitStatus(fd);
        if (status >= 0) {
            exit = new Exit(status >= SIGNALLED, status % SIGNALLED);
        }
        return status;
    }

    /** The CPU time of all of its threads, or 0 once it is gone. It takes one system call, and opens no file. */
    public long cpuNanos() {
        return exit != null ? 0 : Math.max(0, Syscalls.cpuNanos(pid));
    }

    /** Has the watch's listener called once the process has ended. */
    public void reportExit(DescriptorWatcher.Watch watch) throws IOException {
        watch.arm(pidfd);
    }

    /** Empty while it runs, and for one that an earlier server started. */
    public Optional<Exit> exit() {
        return isAlive() ? Optional.empty() : Optional.ofNullable(exit);
    }

    /**
     * Makes the kernel's OOM killer choose this process before the host's own services. Among several such processes,
     * it chooses the largest.
     */
    public void offerToOomKiller() throws IOException {
        Files.writeString(Path.of("/proc/" + pid + "/oom_score_adj"), "1000");
    }

    /** Kills the process, waits until it is gone, and closes its pidfd. */
    public void kill() {
        try {
            pidfd.use(Syscalls::kill);
        } catch (IOException closed) {
            return;
        }
        long deadline = System.nanoTime() + EXIT_DEADLINE.toNanos();
        while (isAlive()) {
            if (System.nanoTime() - deadline > 0) {
                throw new FirepitException(
                        HOST_FAULT, "process %d survived SIGKILL; look for a hung disk in `dmesg`".formatted(pid));
            }
            LockSupport.parkNanos(Duration.ofMillis(1).toNanos());
        }
        pidfd.close();
    }
}
