package dev.firepit.app.bench;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.app.server.RunningServer;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.HostInfo;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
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

    private final RunningServer services;
    private final ApiClient api;
    private final BenchReport report;
    private final Path scratch;

    TemplateBench(RunningServer services, ApiClient api, BenchReport report, Path scratch) {
        this.services = services;
        this.api = api;
        this.report = report;
        this.scratch = scratch;
    }

    void run(int rounds) throws IOException {
        Samples first = report.add("firstBuildMs", "First build of a Dockerfile, ms");
        Samples again = report.add(
                "rebuildMs", "Rebuild with nothing changed, ms", BenchTarget.atMost(first, "the first", 0.1));
        Samples small = report.add("smallImagePeakMib", "Server's peak memory, 256 MiB image, MiB");
        Samples large = report.add(
                "largeImagePeakMib",
                "Server's peak memory, 3 GiB image, MiB",
                BenchTarget.atMost(small, "the small one", 1.1));
        Samples fromBase = report.add("baseCreateMs", "Create from base, empty pool, ms");
        Samples fromLarge = report.add(
                "largeCreateMs", "Create from a 3 GiB template, ms", BenchTarget.atMost(fromBase, "base", 1.2));

        first.timeRun(() -> BenchBuild.ofDockerfile(api, "bench-app", DOCKERFILE, null));
        for (int i = 0; i < rounds; i++) {
            again.timeRun(() -> BenchBuild.ofDockerfile(api, "bench-app", DOCKERFILE, null));
        }
        small.add(peakWhileImporting(IMAGE, SMALL_MIB));
        large.add(peakWhileImporting(LARGE, LARGE_MIB));
        for (String name : List.of(TemplateService.BASE, LARGE)) {
            services.templates()
                    .setPool(
                            new TemplateReference(TenantId.DEFAULT, name, TemplateReference.DEFAULT_TAG),
                            Optional.of(new TemplateService.PoolSize(0, 0)));
        }
        // The first of each only warms the page cache.
        create(new Samples(), TemplateService.BASE);
        create(new Samples(), LARGE);
        for (int i = 0; i < rounds; i++) {
            create(fromBase, TemplateService.BASE);
            create(fromLarge, LARGE);
        }
    }

    private void create(Samples samples, String template) {
        services.preparedJails().fill();
        samples.time(() -> BenchSandbox.create(api, SimpleRequests.sandboxFromTemplate(template)))
                .close();
    }

    /** The upload skips HTTP, since the client's buffers would count as the server's. */
    private double peakWhileImporting(String name, int mib) throws IOException {
        Path archive = scratch.resolve("image.tar");
        String upload;
        try (InputStream content = Files.newInputStream(RandomImage.write(archive, mib))) {
            Files.delete(archive);
            // This resets the kernel's record of the process's peak memory.
            Files.writeString(Path.of("/proc/self/clear_refs"), "5");
            upload = services.uploads().add(TenantId.DEFAULT, content);
        }
        BenchBuild.ofArchive(api, name, upload);
        return HostInfo.ownMemoryMib("VmHWM");
    }
}
