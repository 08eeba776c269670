package dev.firepit.vm.image;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that a cache entry is built once, and is either complete or absent. */
class ImageCacheTest {
    @TempDir
    Path folder;

    @Test
    void callersAtOnceShareOneBuild() throws Exception {
        var builds = new AtomicInteger();
        Callable<Path> caller =
                () -> ensure(draft -> Files.writeString(draft.resolve("file"), "build " + builds.incrementAndGet()));

        try (var threads = Executors.newFixedThreadPool(8)) {
            for (var entry : threads.invokeAll(Collections.nCopies(8, caller))) {
                assertThat(entry.get().resolve("file")).hasContent("build 1");
            }
        }
        assertThat(builds).hasValue(1);
    }

    @Test
    void aFailedBuildLeavesNoEntry() {
        assertThatThrownBy(() -> ensure(draft -> {
                    Files.writeString(draft.resolve("file"), "half");
                    throw new IOException("the disk broke");
                }))
                .hasMessageContaining("the disk broke");

        assertThat(HostFiles.list(folder)).containsExactly(folder.resolve("lock"));
    }

    @Test
    void theNextBuildClearsWhatAKilledOneLeft() throws IOException {
        Files.createDirectories(folder.resolve(".draft123/entry"));

        Path entry = ensure(_ -> {});

        assertThat(HostFiles.list(folder)).containsExactly(entry, folder.resolve("lock"));
    }

    private Path ensure(ImageCache.Filler filler) {
        var settings = Settings.from(Map.of("FIREPIT_CACHE_DIR", folder.toString()));
        return new ImageCache(settings).ensure("entry", _ -> {}, filler);
    }
}
