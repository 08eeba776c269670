package dev.firepit.reliability;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Many cycles of create, run and delete leak no thread, descriptor, namespace, storage or memory. */
@ExtendWith(Lab.class)
@Tag("heavy")
class SoakIT {
    private static final int CYCLES = Integer.parseInt(System.getenv().getOrDefault("FIREPIT_TEST_CYCLES", "60"));
    private static final int WORKERS = 3;
    private static final int POINTS = 10;
    private static final int MAX_ERRORS = 20;

    /** With fewer cycles, the heap is still finding its size. */
    private static final int MIN_CYCLES_TO_CHECK_MEMORY = 2000;

    private record Reading(
            int cycles,
            long memoryMib,
            int threads,
            int descriptors,
            long namespaces,
            long storeKib,
            long catalogKib) {}

    private final List<Throwable> errors = new CopyOnWriteArrayList<>();
    private LabServer server;

    @Test
    void cyclesLeaveTheHostAsTheyFoundIt(SpareServer spare) throws Throwable {
        server = spare.server();
        // These logs are meant to grow up to their bounds.
        spare.withSettings(
                Map.of(
                        "FIREPIT_AUDIT_LINES",
                        "100",
                        "FIREPIT_EVENTS_KEPT",
                        "100",
                        "FIREPIT_HISTORY_KEEP_SECONDS",
                        "1",
                        "FIREPIT_USAGE_KEEP_SECONDS",
                        "1"),
                this::soak);
    }

    private void soak() throws IOException {
        var resources = new ResourceCheck(server);
        var readings = new ArrayList<Reading>();
        System.out.println("cycles  memory MiB  threads  descriptors  namespaces  store KiB  catalog KiB");
        for (int point = 1, done = 0; point <= POINTS; point++) {
            int until = CYCLES * point / POINTS;
            cycle(done, until);
            done = until;
            resources.assertOnly(0, 0);
            Reading now = read(done);
            readings.add(now);
            System.out.printf(
                    "%6d  %10d  %7d  %11d  %10d  %9d  %11d%n",
                    now.cycles,
                    now.memoryMib,
                    now.threads,
                    now.descriptors,
                    now.namespaces,
                    now.storeKib,
                    now.catalogKib);
        }

        assertThat(errors).isEmpty();
        // The first three margins are below a leak of one a cycle, even in the short form.
        assertFlat(readings, "threads", Reading::threads, 8);
        assertFlat(readings, "descriptors", Reading::descriptors, 16);
        assertFlat(readings, "namespaces", Reading::namespaces, 4);
        assertFlat(readings, "KiB in the store", Reading::storeKib, 8 * 1024);
        assertFlat(readings, "KiB in the catalog", Reading::catalogKib, 1024);
        if (CYCLES >= MIN_CYCLES_TO_CHECK_MEMORY) {
            assertFlat(readings, "MiB of memory", Reading::memoryMib, 16);
        }
    }

    private void cycle(int from, int until) {
        var next = new AtomicInteger(from);
        Runnable work = () -> {
            for (int cycle = next.getAndIncrement(); cycle < until; cycle = next.getAndIncrement()) {
                String word = String.valueOf(cycle);
                try (var sandbox = server.api().create()) {
                    assertThat(sandbox.run("echo", word)).isEqualTo(word + "\n");
                    sandbox.delete();
                } catch (AssertionError e) {
                    // One error in a long run shouldn't hide how rare it is.
                    errors.add(e);
                    System.out.printf("cycle %d: %s%n", cycle, e.getMessage());
                    assertThat(errors).hasSizeLessThan(MAX_ERRORS);
                }
            }
        };
        CompletableFuture.allOf(Stream.generate(() -> CompletableFuture.runAsync(work, Thread::startVirtualThread))
                        .limit(WORKERS)
                        .toArray(CompletableFuture<?>[]::new))
                .join();
    }

    private Reading read(int cycles) throws IOException {
        Path store = server.dataDir().resolve("store");
        CommandResult.of("sync", "--file-system", store.toString()).succeeded();
        FileStore volume = Files.getFileStore(store);
        var process = new Proc(server.pid());
        List<String> descriptors = process.descriptors();
        return new Reading(
                cycles,
                process.mib("VmRSS"),
                process.threads(),
                descriptors.size(),
                // No network namespace is mounted, so without its VMM only the server's descriptors can keep it.
                descriptors.stream()
                        .filter(target -> target.startsWith("net:"))
                        .distinct()
                        .count(),
                (volume.getTotalSpace() - volume.getUnallocatedSpace()) / 1024,
                // Without the write-ahead log, which SQLite reuses from 4 MiB on.
                Files.size(server.dataDir().resolve("catalog.db")) / 1024);
    }

    /** Pools and caches come and go, so the lowest of the last readings is compared with the highest of the first. */
    private static void assertFlat(List<Reading> readings, String what, ToLongFunction<Reading> figure, long margin) {
        long early = readings.subList(0, 3).stream().mapToLong(figure).max().orElseThrow();
        long late = readings.subList(POINTS - 2, POINTS).stream()
                .mapToLong(figure)
                .min()
                .orElseThrow();
        assertThat(early).as(what).isPositive();
        assertThat(late).as(what).isLessThanOrEqualTo(early + margin);
    }
}
