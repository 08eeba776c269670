package dev.firepit.app.bench;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.app.server.RunningServer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.vm.vmm.VmSize;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/** Checkpoint, fork and resume over HTTP, each on a guest that has changed 5 MiB since its last capture. */
final class StateBench implements Bench.Suite {
    private static final int LARGE_MIB = 4096;
    private static final int PAGE = 4096;
    private static final double MIB = 1 << 20;

    private final RunningServer services;
    private final ApiClient api;
    private final Samples saving;
    private final Samples frozen;
    private final Samples checkpoint;
    private final Optional<Samples> large;
    private final Samples differing;
    private final Samples stored;
    private final Samples resume;
    private final Samples fork;

    StateBench(RunningServer services, ApiClient api, BenchReport report, Samples bare) {
        this.services = services;
        this.api = api;
        frozen =
                report.add("checkpointFreezeMs", "Checkpoint: guest frozen, ms", BenchTarget.atMost(bare, "bare", 0.5));
        saving = report.add("vmmCaptureMs", "Checkpoint: the VMM's own capture, ms");
        checkpoint = report.add("checkpointMs", "Checkpoint: whole call, ms");
        // The host may be too small to run such a guest.
        large = HostInfo.availableMemoryMib() < 2 * LARGE_MIB
                ? Optional.empty()
                : Optional.of(report.add(
                        "largeCheckpointMs",
                        "Checkpoint of 4 GiB: whole call, ms",
                        BenchTarget.atMost(checkpoint, "512 MiB", 2)));
        differing = report.add("checkpointDifferingMib", "Checkpoint: pages that differ, MiB");
        stored = report.add(
                "checkpointStoredMib", "Checkpoint: stored, MiB", BenchTarget.atMost(differing, "those", 1.2));
        resume = report.add("resumeMs", "Resume from suspend, ms", BenchTarget.atMost(bare, "bare", 1.2));
        fork = report.add("forkMs", "Fork to the child's first answer, ms", BenchTarget.atMost(bare, "bare", 1.75));
    }

    @Override
    public void round() {
        try (var sandbox = BenchSandbox.create(api, SimpleRequests.sandboxWithMemory(VmSize.DEFAULT.memoryMib()))) {
            checkpointTwice(sandbox, checkpoint, true);

            sandbox.dirtyMemory();
            services.preparedJails().fill();
            fork.time(sandbox::fork).close();

            sandbox.dirtyMemory();
            sandbox.post("suspend");
            services.preparedJails().fill();
            resume.timeRun(() -> sandbox.post("resume"));
        }
        large.ifPresent(samples -> {
            try (var sandbox = BenchSandbox.create(api, SimpleRequests.sandboxWithMemory(LARGE_MIB))) {
                checkpointTwice(sandbox, samples, false);
            }
        });
    }

    /** Measures the second checkpoint, since the first also holds all that the guest wrote as it was restored. */
    private void checkpointTwice(BenchSandbox sandbox, Samples samples, boolean inDetail) {
        sandbox.dirtyMemory();
        String first = sandbox.checkpoint();
        Path before = newestMemory();
        sandbox.dirtyMemory();
        String second = samples.time(sandbox::checkpoint);
        if (inDetail) {
            frozen.add(services.captures().latestTiming().frozen());
            saving.add(services.captures().latestTiming().saving());
            Long ownBytes = api.get("/checkpoints/" + second, CheckpointDocument.class)
                    .document()
                    .ownBytes();
            stored.add(requireNonNullElse(ownBytes, 0L) / MIB);
            differing.add(differingPages(before, newestMemory()) * PAGE / MIB);
        }
        api.delete("/checkpoints/" + first);
        api.delete("/checkpoints/" + second);
    }

    private Path newestMemory() {
        return services.snapshots().open(services.snapshots().ids().getLast()).memory();
    }

    /** Compares all of both images, rather than trust the capture's own account. */
    private static long differingPages(Path before, Path after) {
        try (var first = new BufferedInputStream(Files.newInputStream(before), 1 << 20);
                var second = new BufferedInputStream(Files.newInputStream(after), 1 << 20)) {
            var left = new byte[PAGE];
            var right = new byte[PAGE];
            long count = 0;
            while (first.readNBytes(left, 0, PAGE) > 0 && second.readNBytes(right, 0, PAGE) > 0) {
                count += Arrays.equals(left, right) ? 0 : 1;
            }
            return count;
        } catch (IOException e) {
            throw FirepitException.couldNot("compare two memory images", e);
        }
    }
}
