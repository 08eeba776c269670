package dev.firepit.vm.vmm;

import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.ConfinedProcess;
import dev.firepit.base.host.ConfinedProcess.Confinement;
import dev.firepit.base.host.DescriptorWatcher;
import dev.firepit.base.host.FileHandle;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.NetNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What confines one VMM: a root folder, a uid, a network namespace and a cgroup. The VM's own folder, above the root,
 * is out of the VMM's reach and holds what the server must be able to trust.
 */
public final class Jail {
    private final Path folder;
    private final Path root;
    private final int uid;
    private final NetNamespace network;
    private final Optional<Path> cgroup;
    private final ConsoleLog console;
    private volatile @Nullable ConfinedProcess process;

    private Jail(Path folder, Path root, int uid, NetNamespace network, Optional<Path> cgroup) throws IOException {
        this.folder = folder;
        this.root = root;
        this.uid = uid;
        this.network = network;
        this.cgroup = cgroup;
        this.console = new ConsoleLog(folder);
    }

    public static Jail create(Path folder, Vmm vmm, VmSize size, int uid, NetNamespace network, Cgroups cgroups)
            throws IOException {
        Path root = HostFiles.makePrivateFolder(vmm.root(folder));
        HostFiles.setOwner(root, uid);
        return new Jail(folder, root, uid, network, cgroups.create(idOf(folder), limitsFor(size)));
    }

    /**
     * The margins cover the VMM's own needs: its device threads, its heap and the page tables of the guest's memory.
     */
    private static Cgroups.Limits limitsFor(VmSize size) {
        return new Cgroups.Limits(size.cpus() + 1, size.memoryMib() * 33L / 32 + 256, size.cpus() + 128);
    }

    /** Sets the cgroup's limits for a jail that was made before its guest's size was known. */
    public void resize(VmSize size) throws IOException {
        if (cgroup.isPresent()) {
            Cgroups.limit(cgroup.get(), limitsFor(size));
        }
    }

    public static Jail adopt(Path folder, Vmm vmm, int uid, NetNamespace network, ConfinedProcess process)
            throws IOException {
        var jail = new Jail(folder, vmm.root(folder), uid, network, Optional.empty());
        jail.process = process;
        return jail;
    }

    /** Finds the running VMM that belongs to a VM's folder. */
    public static Optional<ConfinedProcess> findProcess(Path folder) {
        try {
            String fingerprint = Files.readString(folder.resolve("process"));
            if (ConfinedProcess.isFingerprint(fingerprint)) {
                return ConfinedProcess.find(fingerprint);
            }
        } catch (IOException e) {
            // The server died just before or just after starting it, or the file is damaged.
        }
        return ConfinedProcess.findWritingTo(ConsoleLog.pipeIn(folder));
    }

    /** Ends what an earlier server left running in a VM's folder. */
    public static void endLeftovers(Path folder) {
        findProcess(folder).ifPresent(ConfinedProcess::kill);
        Cgroups.remove(idOf(folder));
    }

    public static String idOf(Path folder) {
        return String.valueOf(folder.getFileName());
    }

    public Path folder() {
        return folder;
    }

    public int uid() {
        return uid;
    }

    public NetNamespace network() {
        return network;
    }

    /** Once the VMM runs, it can put anything here: never follow a link at this path. */
    public Path path(JailFile file) {
        return root.resolve(file.fileName());
    }

    /** Where one of {@link Vmm#programs} is linked. */
    public Path program(String name) {
        return folder.resolve(name);
    }

    /** Starts a VMM under the jail's uid. */
    public void start(List<String> argv, List<FileHandle> passed) throws IOException {
        start(argv, uid, passed);
    }

    /** Starts a launcher that drops its privileges itself. */
    public void startAsRoot(List<String> argv) throws IOException {
        start(argv, 0, List.of());
    }

    private void start(List<String> argv, int user, List<FileHandle> passed) throws IOException {
        var confinement = new Confinement(root, network, cgroup, user);
        var started = ConfinedProcess.start(argv, confinement, ConsoleLog.pipeIn(folder), passed);
        process = started;
        Files.writeString(folder.resolve("process"), started.fingerprint());
        started.offerToOomKiller();
    }

    public int pid() throws IOException {
        var current = process;
        if (current == null || !current.isAlive()) {
            throw new IOException("the VMM has ended");
        }
        return current.pid();
    }

    public boolean isAlive() {
        var current = process;
        return current != null && current.isAlive();
    }

    /** The CPU time that the VMM has used, or 0 if there is none. */
    public long cpuNanos() {
        var current = process;
        return current == null ? 0 : current.cpuNanos();
    }

    /** Has the watch's listener called when the VMM exits, and when it next writes to its console. */
    public void reportExitOrOutput(DescriptorWatcher.Watch watch) throws IOException {
        var current = process;
        if (current == null) {
            throw new IOException("the VMM hasn't started");
        }
        current.reportExit(watch);
        watch.arm(console.pipe());
    }

    public void onOomKill(Consumer<String> listener) {
        console.onOomKill(listener);
    }

    public String consoleTail() {
        return console.tail();
    }

    /** Returns the last hundred lines of the console, each safe to print. */
    public List<String> consoleLines() {
        return console.lines();
    }

    /** Whether its VMM was started, and is gone. */
    public boolean hasDied() {
        return process != null && !isAlive();
    }

    /** Explains why a VMM exited, if the server didn't end it. */
    public String exitReason() {
        return ExitReason.explain(Optional.ofNullable(process).flatMap(ConfinedProcess::exit), console.lines());
    }

    /** Drains the console, and returns the reason if it has reported since the last call that the kernel halted. */
    public Optional<String> pollHalt() {
        return console.newLastLine().flatMap(ExitReason::ofHalt);
    }

    /** Kills the VMM. The files stay. */
    public void end() {
        var current = process;
        if (current != null) {
            current.kill();
        }
        console.drain();
        console.close();
        Cgroups.remove(idOf(folder));
    }
}
