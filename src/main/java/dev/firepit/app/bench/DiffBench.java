package dev.firepit.app.bench;

import static dev.firepit.base.error.ErrorCode.INTERNAL;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.sandbox.DiffResource.Diff;
import dev.firepit.vm.vmm.VmSize;
import java.util.List;

/** A diff of two checkpoints of {@code base} between which one file changed: of its folder, and of the whole disk. */
final class DiffBench {
    private static final String FOLDER = "/home/user/project";
    private static final String FILE = FOLDER + "/notes";

    private final ApiClient api;
    private final Samples folder;
    private final Samples wholeDisk;

    DiffBench(ApiClient api, BenchReport report) {
        this.api = api;
        folder = report.add("diffFolderMs", "Diff of a folder with one changed file, ms");
        wholeDisk = report.add(
                "diffWholeDiskMs", "Diff of the whole disk, ms", BenchTarget.atMost(folder, "the folder", 3));
    }

    void run(int rounds) {
        try (var sandbox = BenchSandbox.create(api, SimpleRequests.sandboxWithMemory(VmSize.DEFAULT.memoryMib()))) {
            sandbox.run(List.of("install", "-D", "/etc/passwd", FILE));
            String before = sandbox.checkpoint();
            sandbox.run(List.of("sed", "-i", "s/root/toor/", FILE));
            String after = sandbox.checkpoint();
            String route = "/checkpoints/%s/diff?to=%s&path=".formatted(before, after);
            diff(route + FOLDER);
            for (int round = 0; round < rounds; round++) {
                folder.timeRun(() -> diff(route + FOLDER));
                wholeDisk.timeRun(() -> diff(route + "/"));
            }
            api.delete("/checkpoints/" + before);
            api.delete("/checkpoints/" + after);
        }
    }

    private void diff(String route) {
        if (api.get(route, Diff.class).document().items().stream()
                .noneMatch(item -> item.path().equals(FILE))) {
            throw new FirepitException(INTERNAL, "the diff doesn't list " + FILE);
        }
    }
}
