package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;

/** A host process as the kernel describes it. */
public record Proc(long pid) {
    public static Proc vmmOf(LabServer server, LabSandbox sandbox) {
        return new Proc(Long.parseLong(
                text(folderOf(server, sandbox).resolve("process")).split(" ", -1)[0]));
    }

    /** Finds a sandbox's VM by its console, into which only that guest can write. */
    public static Path folderOf(LabServer server, LabSandbox sandbox) {
        String mark = UUID.randomUUID().toString();
        sandbox.exec(Map.of("argv", List.of("sh", "-c", "echo $0 >/dev/console", mark), "user", "root"));
        return Deadlines.eventually()
                .until(() -> folderWith(server, mark), Optional::isPresent)
                .orElseThrow();
    }

    private static Optional<Path> folderWith(LabServer server, String mark) {
        return server.vmFolders().stream()
                .map(id -> server.dataDir().resolve("store/vms").resolve(id))
                .filter(folder -> Files.exists(folder.resolve("console.log"))
                        && text(folder.resolve("console.log")).contains(mark))
                .findFirst();
    }

    public static Set<Proc> vmmsOf(LabServer server) {
        return server.vmms().stream().map(process -> new Proc(process.pid())).collect(Collectors.toSet());
    }

    public Path path(String entry) {
        return Path.of("/proc", String.valueOf(pid), entry);
    }

    public String read(String entry) {
        return text(path(entry));
    }

    private static String text(Path file) {
        try {
            return Files.readString(file, ISO_8859_1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String status(String field) {
        return read("status")
                .lines()
                .filter(line -> line.startsWith(field + ":"))
                .map(line -> line.substring(field.length() + 1).strip())
                .findFirst()
                .orElseThrow();
    }

    /** A figure of its memory, such as {@code VmRSS}. */
    public long mib(String field) {
        return Long.parseLong(status(field).replace(" kB", "")) / 1024;
    }

    public int threads() {
        return Integer.parseInt(status("Threads"));
    }

    /** The targets of its open file descriptors. */
    public List<String> descriptors() {
        return Footprint.list(path("fd")).stream().map(Footprint::readLink).toList();
    }

    /** Sends a signal, such as {@code STOP}. */
    public void signal(String name) {
        CommandResult.of("sh", "-c", "kill -s $0 $1", name, String.valueOf(pid)).succeeded();
    }

    public long cpuTicks() {
        String stat = read("stat");
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
        return Long.parseLong(fields[11]) + Long.parseLong(fields[12]);
    }

    /** Whether it uses no CPU for a second. */
    public boolean isIdle() throws InterruptedException {
        long before = cpuTicks();
        Thread.sleep(1000);
        return cpuTicks() == before;
    }

    public void kill() {
        ProcessHandle.of(pid).orElseThrow().destroyForcibly();
    }
}
