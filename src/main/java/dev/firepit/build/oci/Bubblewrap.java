package dev.firepit.build.oci;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.NetNamespace;
import dev.firepit.base.host.Subprocess;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Runs a program under bubblewrap, where it sees the system's programs and one folder, at {@code /work}. */
final class Bubblewrap {
    private static final Duration WATCH_PERIOD = Duration.ofMillis(250);
    private static final int MAX_OUTPUT_BYTES = 4 << 20;
    private static final int MAX_ERROR_BYTES = 1500;

    /** Thrown when a program fails. The message is the last line of its standard error. */
    static final class Failure extends Exception {
        private static final long serialVersionUID = 1;

        Failure(String errorLine) {
            super(errorLine);
        }
    }

    private final Path folder;
    private final long maxFileBytes;
    private final Runnable check;

    /** {@code check} runs periodically while any program is running, and may throw to kill the program. */
    Bubblewrap(Path folder, long maxFileBytes, Runnable check) {
        this.check = check;
        this.folder = folder;
        this.maxFileBytes = maxFileBytes;
    }

    /**
     * Runs a program and returns its standard output. Call this from a platform thread, because the program is killed
     * when the thread that started it ends.
     *
     * @param watch runs periodically, and may throw to kill the program
     */
    byte[] run(Optional<NetNamespace> network, List<String> capabilities, Runnable watch, List<String> argv)
            throws IOException, Failure {
        Subprocess.require(argv.getFirst());
        Path output = folder.resolve("output");
        Path errors = folder.resolve("errors");
        var builder = new ProcessBuilder(confine(network, capabilities, argv))
                .redirectOutput(output.toFile())
                .redirectError(errors.toFile());
        builder.environment().clear();
        builder.environment()
                .putAll(Map.of(
                        "PATH",
                        Subprocess.SYSTEM_PATH,
                        "HOME",
                        "/work",
                        "LC_ALL",
                        "C",
                        "SSL_CERT_FILE",
                        "/etc/roots.pem"));
        Process process = builder.start();
        try {
            process.getOutputStream().close();
            while (!process.waitFor(WATCH_PERIOD)) {
                DataFolder.requireFreeSpace(folder);
                check.run();
                watch.run();
            }
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        } finally {
            // The wait has a timeout, because a process that is blocked on a hung disk survives SIGKILL.
            process.destroyForcibly().onExit().orTimeout(1, TimeUnit.MINUTES).join();
        }
        if (process.exitValue() != 0) {
            throw new Failure(lastLineOf(errors));
        }
        try (InputStream result = Files.newInputStream(output)) {
            return result.readNBytes(MAX_OUTPUT_BYTES);
        }
    }

    private List<String> confine(Optional<NetNamespace> network, List<String> capabilities, List<String> argv)
            throws IOException {
        var words = new ArrayList<>(List.of(Subprocess.require("prlimit").toString(), "--fsize=" + maxFileBytes));
        if (network.isPresent()) {
            words.addAll(List.of(
                    Subprocess.require("nsenter").toString(),
                    "--net=" + network.get().path()));
        }
        words.addAll(List.of(
                Subprocess.require("bwrap").toString(),
                "--die-with-parent",
                "--new-session",
                "--unshare-pid",
                "--unshare-ipc"));
        if (network.isEmpty()) {
            words.add("--unshare-net");
        }
        for (String system :
                List.of("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/mke2fs.conf")) {
            words.addAll(List.of("--ro-bind-try", system, system));
        }
        for (Path given : HostFiles.list(etc())) {
            words.addAll(List.of("--ro-bind", given.toString(), "/etc/" + given.getFileName()));
        }
        words.addAll(List.of("--dev", "/dev", "--bind", work().toString(), "/work", "--chdir", "/work"));
        words.addAll(List.of("--symlink", "/work", "/tmp", "--symlink", "/work", "/var/tmp", "--cap-drop", "ALL"));
        capabilities.forEach(capability -> words.addAll(List.of("--cap-add", "CAP_" + capability)));
        words.addAll(argv);
        return words;
    }

    /** The folder that programs see as {@code /work}. They can put anything in it, so never follow a link there. */
    Path work() throws IOException {
        return HostFiles.makePrivateFolder(folder.resolve("work"));
    }

    /** The folder whose files the programs can read in {@code /etc}. */
    Path etc() throws IOException {
        return HostFiles.makePrivateFolder(folder.resolve("etc"));
    }

    private static String lastLineOf(Path errors) throws IOException {
        try (InputStream text = Files.newInputStream(errors)) {
            text.skipNBytes(Math.max(0, Files.size(errors) - MAX_ERROR_BYTES));
            return new String(text.readAllBytes(), UTF_8)
                    .strip()
                    .lines()
                    .reduce("it was killed", (_, last) -> last)
                    .replaceFirst("^time=.* msg=\"(.*)\"$", "$1")
                    .replace("\\\"", "\"")
                    .strip();
        }
    }
}
