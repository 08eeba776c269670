package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The host resources that belong to one data folder, for detecting leaks. It reads them from the kernel, not from the
 * product's own records.
 */
final class Footprint {
    private static final Path PROC = Path.of("/proc");

    private final Path dataDir;
    private final List<String> networkBefore = network();
    private final Set<ProcessHandle> processes = new HashSet<>();
    private final Set<Path> cgroups = new HashSet<>();
    private final Set<String> loopFiles = new HashSet<>();

    Footprint(Path dataDir) {
        this.dataDir = dataDir;
    }

    /** Remembers what can't be traced to the data folder once the store is unmounted. */
    void recordResources() {
        List<String> ids = vmFolders();
        for (ProcessHandle vmm : vmms()) {
            processes.add(vmm);
            read(proc(vmm, "cgroup"))
                    .lines()
                    .filter(line -> line.startsWith("0::") && ids.stream().anyMatch(line::contains))
                    .forEach(line -> cgroups.add(Path.of("/sys/fs/cgroup", line.substring("0::".length()))));
        }
        loopFiles.addAll(attachedLoopFiles());
    }

    List<String> vmFolders() {
        return list(dataDir.resolve("store/vms")).stream()
                .map(folder -> folder.getFileName().toString())
                .toList();
    }

    List<ProcessHandle> vmms() {
        List<String> ids = vmFolders();
        return ProcessHandle.allProcesses()
                .filter(process -> isVmm(process, ids))
                .toList();
    }

    private boolean isVmm(ProcessHandle process, List<String> ids) {
        String store = dataDir + "/store/";
        if (readLink(proc(process, "cwd")).startsWith(store)
                || readLink(proc(process, "root")).startsWith(store)) {
            return true;
        }
        // After the jailer's pivot_root both links read "/", so only the root mount's source identifies the jail.
        return read(proc(process, "mountinfo"))
                .lines()
                .map(line -> line.split(" ", -1))
                .anyMatch(mount -> mount.length > 4
                        && mount[4].equals("/")
                        && ids.stream().anyMatch(id -> mount[3].contains("/vms/" + id + "/")));
    }

    /** A network namespace lives only while a process or a mount holds it, so those two checks cover namespaces. */
    void assertReleased() {
        Deadlines.eventually()
                .untilAsserted(() ->
                        assertThat(leftovers()).as("left behind by %s", dataDir).isEmpty());
        assertThat(vmFolders()).as("VMs' files").isEmpty();
        for (String loopFile : loopFiles) {
            if (Files.exists(Path.of(loopFile))) {
                assertThat(vmFoldersIn(loopFile)).as("VMs' files in the store").isEmpty();
            }
        }
    }

    private List<String> leftovers() {
        var found = new ArrayList<String>();
        ProcessHandle.allProcesses()
                .filter(process -> processes.contains(process) || usesDataDir(process))
                // A zombie holds nothing, and reaping an orphan is up to the machine's init.
                .filter(process -> !readLink(proc(process, "cwd")).isEmpty())
                .forEach(process -> found.add("process %d: %s"
                        .formatted(process.pid(), read(proc(process, "cmdline")).replace('\0', ' '))));
        read(PROC.resolve("self/mountinfo"))
                .lines()
                .filter(line -> line.contains(dataDir.toString()))
                .forEach(line -> found.add("mount " + line));
        attachedLoopFiles().forEach(file -> found.add("loop device of " + file));
        cgroups.stream().filter(Files::exists).forEach(cgroup -> found.add("cgroup " + cgroup));
        network().stream().filter(item -> !networkBefore.contains(item)).forEach(found::add);
        return found;
    }

    private boolean usesDataDir(ProcessHandle process) {
        return readLink(proc(process, "cwd")).startsWith(dataDir.toString())
                || readLink(proc(process, "root")).startsWith(dataDir.toString())
                || read(proc(process, "environ")).contains("FIREPIT_DATA_DIR=" + dataDir + "\0");
    }

    private List<String> attachedLoopFiles() {
        return list(Path.of("/sys/block")).stream()
                .map(device -> read(device.resolve("loop/backing_file")).strip())
                .filter(file -> file.startsWith(dataDir + "/"))
                .toList();
    }

    /** Looks into the unmounted store from a private mount namespace, whose end undoes the mount. */
    private List<String> vmFoldersIn(String loopFile) {
        String script = "mount -o loop,ro \"$1\" \"$2\" && cd \"$2\" && if [ -d vms ]; then ls -A vms; fi";
        return CommandResult.of("unshare", "--mount", "sh", "-c", script, "sh", loopFile, dataDir.toString())
                .succeeded()
                .stdout()
                .lines()
                .toList();
    }

    /** The links and nftables rules of the lab's own namespace. */
    private static List<String> network() {
        Stream<String> links = read(PROC.resolve("self/net/dev"))
                .lines()
                .skip(2)
                .map(line -> "link " + line.substring(0, line.indexOf(':')).strip());
        Stream<String> rules = CommandResult.of("nft", "--stateless", "list", "ruleset")
                .succeeded()
                .stdout()
                .lines()
                .map(line -> "rule " + line.strip());
        return Stream.concat(links, rules).toList();
    }

    private static Path proc(ProcessHandle process, String entry) {
        return PROC.resolve(process.pid() + "/" + entry);
    }

    // Processes and devices come and go while they are being read, so these methods treat a missing file as empty.

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            return "";
        }
    }

    static String readLink(Path link) {
        try {
            return Files.readSymbolicLink(link).toString();
        } catch (IOException e) {
            return "";
        }
    }

    static List<Path> list(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.toList();
        } catch (IOException e) {
            return List.of();
        }
    }
}
