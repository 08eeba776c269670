package dev.firepit.app.bench;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.vm.vmm.VmSize;
import java.util.ArrayList;
import java.util.List;

/** Whether checkpoints get slower as they pile up: the first five of a hundred in a row, beside the last five. */
final class ChainBench {
    private static final int LENGTH = 100;
    private static final int READINGS = 5;

    /** A run with fewer rounds gives no figures worth keeping, so it skips this measure, which takes minutes. */
    private static final int MIN_ROUNDS = 10;

    private final ApiClient api;
    private final BenchReport report;

    ChainBench(ApiClient api, BenchReport report) {
        this.api = api;
        this.report = report;
    }

    void run(int rounds) {
        if (rounds < MIN_ROUNDS) {
            return;
        }
        Samples firstTaken = report.add("firstCheckpointMs", "Checkpoints 1-5 in a row: take, ms");
        Samples lastTaken = report.add(
                "hundredthCheckpointMs",
                "Checkpoints 96-100: take, ms",
                BenchTarget.atMost(firstTaken, "the first", 2));
        var chain = new ArrayList<String>();
        try (var sandbox = BenchSandbox.create(api, SimpleRequests.sandboxWithMemory(VmSize.DEFAULT.memoryMib()))) {
            for (int i = 0; i < LENGTH; i++) {
                sandbox.dirtyMemory();
                Samples samples = i < READINGS ? firstTaken : i >= LENGTH - READINGS ? lastTaken : new Samples();
                chain.add(samples.time(sandbox::checkpoint));
            }
        }
        restoreEnds(chain);
    }

    private void restoreEnds(List<String> chain) {
        Samples first = report.add("firstCheckpointRestoreMs", "Checkpoints 1-5: restore, ms");
        Samples last = report.add(
                "hundredthCheckpointRestoreMs",
                "Checkpoints 96-100: restore, ms",
                BenchTarget.atMost(first, "the first", 2));
        for (int i = 0; i < READINGS; i++) {
            restore(chain.get(i), first);
            restore(chain.get(LENGTH - READINGS + i), last);
        }
    }

    private void restore(String checkpoint, Samples samples) {
        var request = SimpleRequests.sandboxFromCheckpoint(checkpoint);
        samples.time(() -> BenchSandbox.create(api, request)).close();
    }
}
