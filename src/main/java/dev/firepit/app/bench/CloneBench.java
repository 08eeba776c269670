package dev.firepit.app.bench;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.client.ApiClient;
import dev.firepit.http.api.volume.VolumeResource.NewVolume;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;

/** Whether the time to clone a volume depends on its size: one of 10 MiB, beside one of 10 GiB. */
final class CloneBench implements Bench.Suite, AutoCloseable {
    static final long LARGE_MIB = 10 << 10;

    private static final int FILES = 10;

    private final ApiClient api;
    private final Samples small;
    private final Samples large;

    CloneBench(ApiClient api, BenchReport report) {
        this.api = api;
        small = report.add("smallVolumeCloneMs", "Clone a volume of 10 MiB, ms");
        large = report.add(
                "largeVolumeCloneMs", "Clone a volume of 10 GiB, ms", BenchTarget.atMost(small, "10 MiB", 2));
        fill("small", 1);
        fill("large", (int) (LARGE_MIB / FILES));
    }

    private void fill(String volume, int mibPerFile) {
        var mib = new byte[1 << 20];
        new SplittableRandom().nextBytes(mib);
        api.post("/volumes", new NewVolume(volume, null));
        for (int file = 0; file < FILES; file++) {
            api.upload(
                    "PUT",
                    route("/volumes/%s/files?path=%s", volume, file),
                    BodyPublishers.ofByteArrays(Collections.nCopies(mibPerFile, mib)));
        }
    }

    @Override
    public void round() {
        timeClone("small", small);
        timeClone("large", large);
    }

    private void timeClone(String source, Samples samples) {
        samples.timeRun(() -> api.post(route("/volumes/%s/clone", source), new NewVolume("clone", null)));
        api.delete("/volumes/clone");
    }

    @Override
    public void close() {
        List.of("small", "large").forEach(volume -> api.delete(route("/volumes/%s", volume)));
    }
}
