package dev.firepit.app.cli.options;

import dev.firepit.http.api.sandbox.IngressDocument;
import dev.firepit.http.api.sandbox.NewSandbox;
import dev.firepit.http.api.sandbox.PolicyDocument;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that describe a new sandbox. The server has the defaults and the limits. */
public final class SandboxOptions {
    @Option(names = "--name", paramLabel = "NAME", description = "A name that commands take in place of its id.")
    @Nullable
    String name;

    @Option(names = "--template", paramLabel = "NAME", description = "The template to start from (default: base).")
    @Nullable
    String template;

    @Option(
            names = "--checkpoint",
            paramLabel = "ID",
            description = "Start from this checkpoint, by default at its size.")
    @Nullable
    String checkpoint;

    @Option(names = "--from-disk", description = "Boot from the checkpoint's disk, without its processes.")
    boolean fromDisk;

    @Option(names = "--cpus", paramLabel = "N", description = "Virtual CPUs (default: the template's; base has 1).")
    @Nullable
    Integer cpus;

    @Option(
            names = "--memory",
            paramLabel = "MIB",
            description = "Memory in MiB (default: the template's; base has 512).")
    @Nullable
    Integer memory;

    @Option(names = "--disk", paramLabel = "MIB", description = "Disk size in MiB.")
    @Nullable
    Integer disk;

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "A label to find it by. Repeatable.")
    List<String> labels = new ArrayList<>();

    @Mixin
    NetworkOptions network = new NetworkOptions();

    @Mixin
    VolumeOption volumes = new VolumeOption();

    /** The arguments are the parts of the request that {@code run} and {@code create} set in different ways. */
    public NewSandbox request(
            @Nullable Map<String, String> env,
            @Nullable PolicyDocument policy,
            @Nullable IngressDocument ingress,
            @Nullable Integer ttlSeconds) {
        return new NewSandbox(
                name,
                template,
                checkpoint,
                fromDisk,
                cpus,
                memory,
                disk,
                env,
                KeyValueOptions.labels(labels),
                policy,
                network.request(),
                ingress,
                ttlSeconds,
                volumes.request());
    }
}
