package dev.firepit.base.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.error.FirepitException;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads facts about the host and its processes from {@code /proc}. */
public final class HostInfo {
    private static final Pattern WRITE_BYTES = Pattern.compile("\nwrite_bytes: (\\d+)");

    private HostInfo() {}

    public static boolean isRoot() {
        return field("/proc/self/status", "Uid").split("\\s+", -1)[1].equals("0");
    }

    public static long totalMemoryMib() {
        return memoryMib("MemTotal");
    }

    public static long availableMemoryMib() {
        return memoryMib("MemAvailable");
    }

    /** Returns a process's resident anonymous memory: the pages that it has written, and so shares with no other. */
    public static long anonymousBytes(int pid) {
        return parseNumber(field("/proc/" + pid + "/status", "RssAnon")) * 1024;
    }

    /** How far a process's resident memory has fallen from its highest. */
    public static long bytesBelowPeak(int pid) {
        String status = "/proc/" + pid + "/status";
        return Math.max(0, parseNumber(field(status, "VmHWM")) - parseNumber(field(status, "VmRSS"))) * 1024;
    }

    /** A process's resident memory, with each shared page divided among those that map it. */
    public static long proportionalBytes(int pid) {
        return parseNumber(field("/proc/" + pid + "/smaps_rollup", "Pss")) * 1024;
    }

    /** Returns the CPU time that the scheduler has counted for a process's current threads. */
    public static long threadsCpuNanos(int pid) {
        return HostFiles.list(Path.of("/proc/" + pid + "/task")).stream()
                .map(task -> read(task + "/schedstat").split(" ", -1)[0])
                .mapToLong(HostInfo::parseNumber)
                .sum();
    }

    public static long ownThreads() {
        return parseNumber(field("/proc/self/status", "Threads"));
    }

    /** How much a process has written to files since it began. */
    public static long bytesWrittenToDisk(int pid) {
        // This is read for every active VM every few seconds, so it avoids the streams of field().
        Matcher written = WRITE_BYTES.matcher(read("/proc/" + pid + "/io"));
        return written.find() ? Long.parseLong(written.group(1)) : 0;
    }

    public static int cpus() {
        return Runtime.getRuntime().availableProcessors();
    }

    public static String cpuName() {
        return field("/proc/cpuinfo", "model name");
    }

    public static String kernelRelease() {
        return read("/proc/sys/kernel/osrelease");
    }

    /** The CPU's stepping and instruction sets, as {@link CpuFeatures} describes them. */
    public static String cpuFeatures() {
        return CpuFeatures.describe(field("/proc/cpuinfo", "stepping"), field("/proc/cpuinfo", "flags"));
    }

    /** Vendor, family and model: a memory image moves only between CPUs that agree in these. */
    public static String cpuClass() {
        return "%s/%s/%s"
                .formatted(
                        field("/proc/cpuinfo", "vendor_id"),
                        field("/proc/cpuinfo", "cpu family"),
                        field("/proc/cpuinfo", "model"));
    }

    /** Checks the CPU's flags, because some machines have a {@code /dev/kvm} that opens but can't run a kernel. */
    public static boolean hasHardwareVirtualisation() {
        Set<String> flags =
                Arrays.stream(field("/proc/cpuinfo", "flags").split(" ", -1)).collect(Collectors.toSet());
        return flags.contains("vmx") || flags.contains("svm");
    }

    public static String bootId() throws IOException {
        return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip();
    }

    /** Measures the rate of the time-stamp counter, which takes a tenth of a second. */
    public static long timeStampKhz() {
        NativeLibrary.load();
        var first = Tick.read();
        LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
        var last = Tick.read();
        return Math.round((last.count - first.count) * 1e6 / (last.nanos - first.nanos));
    }

    private record Tick(long count, long nanos, long uncertainty) {
        /** The best of several readings, since the thread may lose the CPU between the two clocks. */
        static Tick read() {
            var best = new Tick(0, 0, Long.MAX_VALUE);
            for (int i = 0; i < 20; i++) {
                long before = System.nanoTime();
                long count = Syscalls.timeStampCounter();
                long taken = System.nanoTime() - before;
                best = taken < best.uncertainty ? new Tick(count, before + taken / 2, taken) : best;
            }
            return best;
        }
    }

    /** The stripped text of one of the kernel's small files, or nothing if it has no such file. */
    public static String read(String file) {
        // Files.readString would read one byte first, and a numeric sysctl gives nothing to a second read.
        try (var content = new FileInputStream(file)) {
            return new String(content.readAllBytes(), ISO_8859_1).strip();
        } catch (IOException e) {
            return "";
        }
    }

    /** A figure of this process's memory, such as {@code VmRSS}. */
    public static double ownMemoryMib(String name) {
        return parseNumber(field("/proc/self/status", name)) / 1024.0;
    }

    private static long memoryMib(String name) {
        return parseNumber(field("/proc/meminfo", name)) / 1024;
    }

    private static long parseNumber(String field) {
        return field.isEmpty() ? 0 : Long.parseLong(field.replace(" kB", ""));
    }

    private static String field(String file, String name) {
        try (var lines = Files.lines(Path.of(file))) {
            return lines.map(line -> line.split(":", 2))
                    .filter(parts -> parts.length == 2 && parts[0].strip().equals(name))
                    .map(parts -> parts[1].strip())
                    .findFirst()
                    .orElse("");
        } catch (IOException e) {
            throw FirepitException.couldNot("read " + file, e);
        }
    }
}
