package dev.firepit.image;

import static dev.firepit.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.host.HostCommand;
import dev.firepit.host.HostFiles;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;

/** Runs the scripts of the project's {@code image} folder, which the binary carries. */
final class Recipe {
    private static final List<String> SCRIPTS = List.of("build.sh", "add-npm.sh", "fetch-kernel.sh", "customize.sh");
    private static final List<String> PROGRAMS = List.of("mmdebstrap", "mkfs.ext4", "zstd", "xz");
    private static final String STEP = "step: ";

    private final Settings settings;

    Recipe(Settings settings) {
        this.settings = settings;
    }

    /** Changes with anything that shapes the result, other than Debian's own updates. */
    String digest() {
        var inputs = new StringBuilder(settings.text(Setting.IMAGE_APT_SOURCES));
        SCRIPTS.forEach(script -> inputs.append(HostFiles.sha256(read(script))));
        return HostFiles.sha256(inputs.toString().getBytes(UTF_8));
    }

    /** Fills {@code out}, and uses its parent for scratch. */
    void build(Path out, Path log, Consumer<String> progress) throws IOException {
        PROGRAMS.forEach(HostCommand::require);
        for (String script : SCRIPTS) {
            Files.write(out.resolveSibling(script), read(script));
        }
        Process process = start(out);
        // The build ends when its input closes, as it does even if this process is killed.
        try (var _ = process.getOutputStream();
                var output = process.inputReader(UTF_8)) {
            String cause = follow(output, log, progress);
            if (process.onExit().join().exitValue() != 0) {
                throw new FirepitException(
                        HOST_FAULT,
                        "couldn't build the guest image (%s); %s, then run `%s` (the full log is %s)"
                                .formatted(cause, remedy(cause), Hint.command("setup"), log));
            }
        }
    }

    private Process start(Path out) throws IOException {
        var command = new ArrayList<>(List.of(HostCommand.require("unshare").toString()));
        command.addAll(List.of("--mount", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"));
        command.addAll(List.of("bash", out.resolveSibling("build.sh").toString(), out.toString()));
        aptSources().ifPresent(file -> command.add(file.toString()));
        var builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.directory(out.toFile());
        var environment = builder.environment();
        environment.keySet().removeIf(name -> !name.toLowerCase(Locale.ROOT).endsWith("_proxy"));
        environment.put("PATH", "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin");
        environment.put("LC_ALL", "C.UTF-8");
        return builder.start();
    }

    private Optional<Path> aptSources() {
        var file = settings.optional(Setting.IMAGE_APT_SOURCES).map(_ -> settings.path(Setting.IMAGE_APT_SOURCES));
        if (file.isPresent() && !Files.isRegularFile(file.get())) {
            throw settings.refuse(Setting.IMAGE_APT_SOURCES, "the path of an apt sources file");
        }
        return file;
    }

    /** Returns the line most likely to explain a failure: the first error, or else the last words. */
    private static String follow(BufferedReader output, Path log, Consumer<String> progress) throws IOException {
        String firstError = "";
        String last = "it was killed";
        try (var copy = Files.newBufferedWriter(log)) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                copy.append(line).append('\n').flush();
                if (line.startsWith(STEP)) {
                    progress.accept("guest image: " + line.substring(STEP.length()));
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
            return "check the network, or name a mirror in " + Setting.IMAGE_APT_SOURCES.variable();
        }
        if (cause.contains("No space left")) {
            return "free 2 GiB in the cache folder";
        }
        return cause.contains("Operation not permitted") ? "become root, with the right to mount" : "fix that";
    }

    private static byte[] read(String script) {
        return Resources.read("/image/" + script);
    }
}
