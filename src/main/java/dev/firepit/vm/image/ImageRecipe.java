package dev.firepit.vm.image;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Subprocess;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Builds an image by running scripts from the project's {@code image} folder, which are bundled in the binary.
 *
 * @param title what the scripts build, as it is named in messages
 * @param command the {@code firepit} subcommand that runs them
 * @param files their paths in that folder; the first is the script to start
 * @param programs the programs that the host must have
 */
record ImageRecipe(String title, String command, List<String> files, List<String> programs) {
    private static final String PIP_INDEX = "PIP_INDEX_URL";
    private static final String CONDA_MIRROR = "CONDA_CHANNEL_ALIAS";
    private static final String NPM_REGISTRY = "NPM_CONFIG_REGISTRY";

    /** The package managers' own variables for a mirror, which the scripts get from the caller. */
    private static final List<String> MIRRORS = List.of(PIP_INDEX, CONDA_MIRROR, NPM_REGISTRY);

    private static final String STEP = "step: ";

    /** Enough for a slow mirror on an emulated host. */
    private static final Duration DEADLINE = Duration.ofHours(3);

    /**
     * Returns a digest of the files and of {@code otherInputs}, which stands for everything else that affects the
     * result.
     */
    String digest(String otherInputs) {
        var inputs = new StringBuilder(otherInputs);
        files.forEach(file -> inputs.append(HostFiles.sha256(read(file))));
        return HostFiles.sha256(inputs.toString().getBytes(UTF_8));
    }

    /** Fills {@code out}, and uses its parent for scratch. The script gets {@code out}, then the inputs. */
    void build(Path out, List<Path> inputs, Path log, Consumer<String> progress) throws IOException {
        programs.forEach(Subprocess::require);
        for (String file : files) {
            Path copy = out.resolveSibling(file);
            Files.createDirectories(requireNonNull(copy.getParent()));
            Files.write(copy, read(file));
        }
        Process process = start(out, inputs);
        var exit = process.onExit().orTimeout(DEADLINE.toMinutes(), TimeUnit.MINUTES);
        var _ = exit.exceptionally(_ -> {
            Subprocess.kill(process);
            return process;
        });
        // The build ends when its input closes, as it does even if this process is killed.
        try (var _ = process.getOutputStream();
                var output = process.inputReader(UTF_8)) {
            String failureLine = follow(output, log, progress);
            String cause = exit.isCompletedExceptionally()
                    ? "it ran over %d hours".formatted(DEADLINE.toHours())
                    : failureLine;
            if (process.onExit().join().exitValue() != 0) {
                throw new FirepitException(
                        HOST_FAULT,
                        "couldn't build the %s (%s); %s, then run `%s` (the full log is %s)"
                                .formatted(title, cause, remedy(cause), Hint.command(command), log));
            }
        }
    }

    private Process start(Path out, List<Path> inputs) throws IOException {
        var argv = new ArrayList<>(List.of(Subprocess.require("unshare").toString()));
        argv.addAll(List.of("--mount", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"));
        argv.addAll(List.of("bash", out.resolveSibling(files.getFirst()).toString(), out.toString()));
        inputs.forEach(file -> argv.add(file.toString()));
        var builder = new ProcessBuilder(argv).redirectErrorStream(true);
        builder.directory(out.toFile());
        var environment = builder.environment();
        environment
                .keySet()
                .removeIf(name -> !name.toLowerCase(Locale.ROOT).endsWith("_proxy") && !MIRRORS.contains(name));
        environment.put("PATH", "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin");
        environment.put("LC_ALL", "C.UTF-8");
        return builder.start();
    }

    /**
     * Copies the output to the log, and returns the line most likely to explain a failure: the first error, or else the
     * last line.
     */
    private String follow(BufferedReader output, Path log, Consumer<String> progress) throws IOException {
        String firstError = "";
        String last = "it was killed";
        try (var copy = Files.newBufferedWriter(log)) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                copy.append(line).append('\n').flush();
                if (line.startsWith(STEP)) {
                    progress.accept(title + ": " + line.substring(STEP.length()));
                } else if (firstError.isEmpty() && line.startsWith("E: ")) {
                    firstError = line.substring("E: ".length());
                } else if (!line.isBlank()) {
                    last = line;
                }
            }
        }
        return (firstError.isEmpty() ? last : firstError).strip().replaceAll("\\s+", " ");
    }

    private static String remedy(String cause) {
        if (cause.contains("Failed to fetch")) {
            return "check the network, or name a mirror in FIREPIT_IMAGE_APT_SOURCES";
        }
        if (cause.contains("No space left")) {
            return "free 2 GiB in the cache folder";
        }
        if (cause.startsWith("pip couldn't download")) {
            return "check the network, or name a mirror in " + PIP_INDEX;
        }
        if (cause.startsWith("npm couldn't download")) {
            return "check the network, or name a mirror in " + NPM_REGISTRY;
        }
        if (cause.startsWith("couldn't download Node.js")) {
            return "check the network, or name a server that mirrors conda-forge in " + CONDA_MIRROR;
        }
        return cause.contains("Operation not permitted") ? "become root, with the right to mount" : "fix that";
    }

    private static byte[] read(String file) {
        return BundledFiles.read("/image/" + file);
    }
}
