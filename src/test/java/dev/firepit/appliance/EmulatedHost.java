package dev.firepit.appliance;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.lab.ClosedNetwork;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** An emulated server with UEFI and an NVMe disk. Only its SSH and API ports are reachable, and it reaches nothing. */
final class EmulatedHost implements AutoCloseable {
    /** This is long because a sandbox inside this host runs under two layers of emulation. */
    static final Duration TIMEOUT = Deadlines.seconds(2100);

    private static final int CONSOLE_TAIL = 6000;

    private final Path folder;
    private final List<String> devices = new ArrayList<>();
    private final int sshPort = freePort();
    private final int apiPort = freePort();
    private boolean hasKvm = BuiltArtifacts.firecracker().isPresent();
    private Process qemu;

    /** The disk starts as a copy of the file, and has this size, such as {@code 24G}. */
    EmulatedHost(Path folder, Path disk, String format, String size) throws IOException {
        ClosedNetwork.require();
        this.folder = folder;
        CommandResult.of("qemu-img", "create", "-f", "qcow2", "-F", format, "-b", disk.toString(), file("disk"), size)
                .succeeded();
        Files.copy(Path.of("/usr/share/OVMF/OVMF_VARS_4M.fd"), folder.resolve("variables"));
    }

    String file(String name) {
        return folder.resolve(name).toString();
    }

    /** Adds arguments to QEMU's command line. */
    EmulatedHost with(String... arguments) {
        devices.addAll(List.of(arguments));
        return this;
    }

    EmulatedHost withoutKvm() {
        hasKvm = false;
        return this;
    }

    /** Adds a raw disk, which the guest finds at the returned path. */
    String addDisk(String name, String start) throws IOException {
        Files.writeString(folder.resolve(name), start);
        CommandResult.of("truncate", "--size", "12G", file(name)).succeeded();
        with("-drive", "if=none,id=%s,format=raw,discard=unmap,file=%s".formatted(name, file(name)));
        with("-device", "virtio-blk-pci,drive=%s,serial=%s".formatted(name, name));
        return pathOfDisk(name);
    }

    static String pathOfDisk(String name) {
        return "/dev/disk/by-id/virtio-" + name;
    }

    EmulatedHost powerOn() throws IOException {
        var argv = new ArrayList<>(List.of("qemu-system-x86_64", "-M", "q35", "-accel", "tcg", "-m", "4096"));
        // QEMU's emulation of KVM is unsteady on two CPUs.
        argv.addAll(List.of("-cpu", hasKvm ? "max,-la57" : "max,-la57,-svm", "-smp", hasKvm ? "1" : "2"));
        argv.addAll(List.of("-nodefaults", "-display", "none", "-serial", "file:" + file("console")));
        argv.addAll(List.of("-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd"));
        argv.addAll(List.of("-drive", "if=pflash,format=raw,file=" + file("variables")));
        argv.addAll(List.of("-drive", "if=none,id=boot,discard=unmap,file=" + file("disk")));
        argv.addAll(List.of("-device", "nvme,drive=boot,serial=boot,bootindex=1", "-device", "virtio-rng-pci"));
        argv.addAll(List.of(
                "-netdev",
                "user,id=lan,restrict=on,ipv6=off,net=192.0.2.0/24,hostfwd=tcp:127.0.0.1:%d-:22,hostfwd=tcp:127.0.0.1:%d-:7480"
                        .formatted(sshPort, apiPort)));
        argv.addAll(devices);
        Files.writeString(folder.resolve("console"), "");
        qemu = new ProcessBuilder(argv).inheritIO().start();
        return this;
    }

    void cutPower() {
        qemu.destroyForcibly().onExit().join();
    }

    /** All that the serial console has shown since the power came on. */
    String console() {
        try {
            return Files.readString(folder.resolve("console"), ISO_8859_1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Waits for the text to show after this many characters, and returns all from there on. */
    String awaitConsole(int from, String text) {
        await(() -> console().indexOf(text, from) >= 0);
        return console().substring(from);
    }

    void awaitSsh() {
        await(() -> ssh("true").exitCode() == 0);
    }

    private void await(Callable<Boolean> condition) {
        try {
            eventually()
                    .atMost(TIMEOUT)
                    .pollInterval(Duration.ofSeconds(2))
                    .failFast(() -> !qemu.isAlive())
                    .until(condition);
        } catch (RuntimeException e) {
            String console = console();
            throw new AssertionError(
                    "the console ends:\n" + console.substring(Math.max(0, console.length() - CONSOLE_TAIL)), e);
        }
    }

    int apiPort() {
        return apiPort;
    }

    /** The options for ssh and scp. They log in with the file {@code key}, and fail if the host's key changes. */
    List<String> sshOptions() {
        return Stream.of(
                        "Port=" + sshPort,
                        "User=admin",
                        "IdentityFile=" + file("key"),
                        "IdentitiesOnly=yes",
                        "BatchMode=yes",
                        "ConnectTimeout=60",
                        "StrictHostKeyChecking=accept-new",
                        "UserKnownHostsFile=" + file("known-hosts"))
                .map(option -> "-o" + option)
                .toList();
    }

    /** Runs a script as root. */
    CommandResult ssh(String script) {
        var argv = new ArrayList<>(List.of("ssh", "-F", "none"));
        argv.addAll(sshOptions());
        argv.addAll(List.of("127.0.0.1", "sudo bash -euo pipefail"));
        return CommandResult.of(new ProcessBuilder(argv), ("{\n" + script + "\n} </dev/null").getBytes(UTF_8), TIMEOUT);
    }

    /** Runs a script that must succeed, and returns its stripped output. */
    String sh(String script) {
        return ssh(script).succeeded().stdout().strip();
    }

    /** The process ids of its sandboxes' VMMs, a line each. */
    String vmms() {
        return sh("pgrep --full '^[^ ]*/(firecracker|qemu-system-x86_64) '");
    }

    void upload(Path from, String to) {
        var argv = new ArrayList<>(List.of("scp", "-F", "none", "-r"));
        argv.addAll(sshOptions());
        argv.addAll(List.of(from.toString(), "127.0.0.1:" + to));
        CommandResult.of(new ProcessBuilder(argv), new byte[0], TIMEOUT).succeeded();
    }

    private static int freePort() {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        if (qemu != null) {
            cutPower();
        }
    }
}
