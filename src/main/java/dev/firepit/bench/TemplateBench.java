package dev.firepit.bench;

import static dev.firepit.error.ErrorCode.BUILD_FAILED;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.catalog.TenantId;
import dev.firepit.client.ApiClient;
import dev.firepit.error.FirepitException;
import dev.firepit.host.HostInfo;
import dev.firepit.server.Live;
import dev.firepit.template.Reference;
import dev.firepit.template.Templates;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Builds a template of 3 GiB from an image and a Dockerfile, builds it again, and creates from it beside {@code base}. */
final class TemplateBench {
    private static final String IMAGE = "bench-image";
    private static final String LARGE = "bench-large";
    private static final int SMALL_MIB = 256;
    private static final int LARGE_MIB = 3072;
    private static final String DOCKERFILE = """
            FROM base
            COPY <<EOF /srv/app.py
            print(6 * 7)
            EOF
            RUN python3 -m compileall /srv
            """;

    private final Live live;
    private final ApiClient api;
    private final Report report;
    private final Path scratch;

    TemplateBench(Live live, ApiClient api, Report report, Path scratch) {
        this.live = live;
        this.api = api;
        this.report = report;
        this.scratch = scratch;
    }

    void run(int rounds) throws IOException {
        Samples first = report.add("firstBuildMs", "First build of a Dockerfile, ms");
        Samples again =
                report.add("rebuildMs", "Rebuild with nothing changed, ms", Target.atMost(first, "the first", 0.1));
        Samples small = report.add("smallImagePeakMib", "Server's peak memory, 256 MiB image, MiB");
        Samples large = report.add(
                "largeImagePeakMib",
                "Server's peak memory, 3 GiB image, MiB",
                Target.atMost(small, "the small one", 1.1));
        Samples fromBase = report.add("baseCreateMs", "Create from base, empty pool, ms");
        Samples fromLarge =
                report.add("largeCreateMs", "Create from a 3 GiB template, ms", Target.atMost(fromBase, "base", 1.2));

        ObjectNode dockerfile = ApiClient.object().put("template", "bench-app").put("dockerfile", DOCKERFILE);
        first.time(() -> build(dockerfile));
        for (int i = 0; i < rounds; i++) {
            again.time(() -> build(dockerfile));
        }
        small.add(peakWhileImporting(IMAGE, SMALL_MIB));
        large.add(peakWhileImporting(LARGE, LARGE_MIB));
        for (String name : List.of(Templates.BASE, LARGE)) {
            live.templates()
                    .setPool(
                            new Reference(TenantId.DEFAULT, name, Reference.DEFAULT_TAG),
                            Optional.of(new Templates.PoolSize(0, 0)));
        }
        // The first of each only warms the page cache.
        create(new Samples(), Templates.BASE);
        create(new Samples(), LARGE);
        for (int i = 0; i < rounds; i++) {
            create(fromBase, Templates.BASE);
            create(fromLarge, LARGE);
        }
    }

    private void create(Samples samples, String template) {
        live.berths().fill();
        api.delete("/sandboxes/"
                + Workbench.idOf(samples.time(
                        () -> api.post("/sandboxes", ApiClient.object().put("template", template)))));
    }

    /** The upload skips HTTP, since the client's buffers would count as the server's. */
    private double peakWhileImporting(String name, int mib) throws IOException {
        Path archive = scratch.resolve("image.tar");
        String upload;
        try (InputStream content = Files.newInputStream(NoiseImage.write(archive, mib))) {
            Files.delete(archive);
            // Has the kernel forget the peak so far.
            Files.writeString(Path.of("/proc/self/clear_refs"), "5");
            upload = live.uploads().add(TenantId.DEFAULT, content);
        }
        build(ApiClient.object().put("template", name).put("archive", upload));
        return HostInfo.ownMemoryMib("VmHWM");
    }

    private JsonNode build(ObjectNode request) {
        String route = "/builds/" + Workbench.idOf(api.post("/builds", request));
        try (var events = api.getEvents(route + "/log/follow")) {
            events.forEachLine(_ -> {});
        }
        JsonNode build = api.get(route);
        if (build.has("failure")) {
            throw new FirepitException(
                    BUILD_FAILED,
                    "the benchmark's build failed: " + build.path("failure").asText());
        }
        return build;
    }
}
