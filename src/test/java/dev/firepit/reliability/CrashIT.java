package dev.firepit.reliability;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Kills the server at random moments while clients work. The seed fixes the choices and the delays, but where a kill
 * lands also depends on the host's speed.
 */
@ExtendWith(Lab.class)
@Tag("heavy")
class CrashIT {
    private static final long SEED = Long.parseLong(System.getenv().getOrDefault("FIREPIT_TEST_SEED", "1"));
    private static final int KILLS = Integer.parseInt(System.getenv().getOrDefault("FIREPIT_TEST_KILLS", "5"));
    private static final List<String> NAMES = List.of("a", "b");
    private static final int MAX_STEPS_BEFORE_A_KILL = 10;
    private static final int MAX_DELAY_MILLIS = 200;
    private static final int KILLED_START_EVERY = 4;

    /** In a shorter run, one slow reply puts the test's own estimate of the usage out by more than that. */
    private static final int MIN_KILLS_FOR_ONE_PERCENT = 20;

    private final Random random = new Random(SEED);
    private final AtomicInteger steps = new AtomicInteger();
    private LabServer server;
    private List<SandboxWorker> owners;
    private List<Worker> workers;
    private volatile boolean killed;

    @Test
    void killsLoseNothingAcknowledgedAndLeaveNothingBehind(SpareServer spare) throws IOException, InterruptedException {
        server = spare.server();
        LabClient api = server.api();
        owners = NAMES.stream()
                .map(name -> new SandboxWorker(api, new Random(random.nextLong()), name))
                .toList();
        workers = new ArrayList<>(owners);
        workers.add(new SecretWorker(api, new Random(random.nextLong())));
        var resources = new ResourceCheck(server);

        Instant since = Instant.now();
        int kills = 0;
        try {
            Duration start = Duration.ZERO;
            while (kills++ < KILLS) {
                workUntilKilled();
                if (kills % KILLED_START_EVERY == 0) {
                    killWhileStarting(start);
                }
                long began = System.nanoTime();
                server.restart();
                start = Duration.ofNanos(System.nanoTime() - began);

                inParallel(Worker::check).join();
                resources.assertOnly(
                        owners.stream().mapToLong(SandboxWorker::vms).sum(),
                        owners.stream().mapToLong(SandboxWorker::maxSnapshots).sum());
            }
            checkUsage(since);
            inParallel(Worker::finish).join();
            resources.assertOnly(0, 0);
        } catch (RuntimeException | AssertionError e) {
            String histories = workers.stream().map(Worker::history).collect(Collectors.joining("\n"));
            throw new AssertionError(
                    "FIREPIT_TEST_SEED=%d failed at kill %d:%n%s".formatted(SEED, kills, histories), e);
        }
        var cutShort = new TreeMap<String, Integer>();
        owners.forEach(owner -> owner.cutShort().forEach((step, count) -> cutShort.merge(step, count, Integer::sum)));
        System.out.printf(
                "%d kills, and %d more during a start; %d steps on sandboxes done; cut short: %s%n",
                KILLS, KILLS / KILLED_START_EVERY, steps.get(), cutShort);
    }

    /** Every sandbox here has one vCPU and half a GiB of memory. */
    private void checkUsage(Instant since) {
        long until = System.currentTimeMillis();
        String query = "/usage?byLabel=worker&from=%s&to=%s".formatted(since, Instant.ofEpochMilli(until));
        List<JsonNode> lines = server.api().items(query).stream()
                .filter(line -> NAMES.contains(line.at("/labels/worker").asText()))
                .toList();
        compare(lines, "vcpuSeconds", 1, Set.of("running"), until);
        compare(lines, "memoryGibSeconds", 0.5, Set.of("running", "paused"), until);
    }

    private void compare(List<JsonNode> lines, String field, double size, Set<String> states, long until) {
        double seconds =
                lines.stream().mapToDouble(line -> line.path(field).asDouble()).sum() / size;
        UsageLedger.Seconds tally = owners.stream()
                .map(owner -> owner.ledger().secondsIn(states::contains, until))
                .reduce(UsageLedger.Seconds::plus)
                .orElseThrow();
        System.out.printf("%s: %.3f seconds reported; the test's own tally is %s%n", field, seconds, tally);
        assertThat(seconds).as(field).isBetween(tally.least() - 0.01, tally.most() + 0.01);
        if (KILLS >= MIN_KILLS_FOR_ONE_PERCENT) {
            assertThat(seconds).as(field).isCloseTo(tally.estimate(), withinPercentage(1));
        }
    }

    /** After a failure, so that the next test finds the server empty. */
    @AfterEach
    void deleteWhatIsLeft(SpareServer spare) {
        NAMES.forEach(name ->
                spare.server().api().delete("/sandboxes?label=worker=" + name).expect(200));
    }

    private void workUntilKilled() throws InterruptedException {
        killed = false;
        int due = steps.get() + 1 + random.nextInt(MAX_STEPS_BEFORE_A_KILL);
        CompletableFuture<Void> work = inParallel(this::work);
        try {
            eventually().pollInterval(Duration.ofMillis(5)).until(() -> steps.get() >= due || killed);
            Thread.sleep(random.nextInt(MAX_DELAY_MILLIS));
        } finally {
            killed = true;
            server.kill();
            work.join();
        }
    }

    private void work(Worker worker) {
        try {
            while (!killed) {
                worker.step();
                if (worker instanceof SandboxWorker) {
                    steps.incrementAndGet();
                }
            }
        } catch (UncheckedIOException e) {
            if (!killed) {
                throw e;
            }
        } finally {
            // A failure ends the round for all.
            killed = true;
        }
    }

    /** Kills the server in the second half of its start, when it adopts VMs and deletes leftovers. */
    private void killWhileStarting(Duration usualStart) throws IOException, InterruptedException {
        Process starting = server.command("serve")
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
        Thread.sleep((long) ((double) usualStart.toMillis() * random.nextDouble(0.5, 1)));
        starting.destroyForcibly().waitFor();
    }

    private CompletableFuture<Void> inParallel(Consumer<Worker> step) {
        return CompletableFuture.allOf(workers.stream()
                .map(worker -> CompletableFuture.runAsync(() -> step.accept(worker), Thread::startVirtualThread))
                .toArray(CompletableFuture<?>[]::new));
    }
}
