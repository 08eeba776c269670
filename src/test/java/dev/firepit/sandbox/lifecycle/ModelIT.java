package dev.firepit.sandbox.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StateRecorder;
import dev.firepit.sandbox.lifecycle.Model.Content;
import dev.firepit.sandbox.lifecycle.Model.ExpectedCheckpoint;
import dev.firepit.sandbox.lifecycle.Model.ExpectedSandbox;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Runs a seeded random sequence of operations on real VMs, and compares them with a {@link Model} after each. */
@ExtendWith(Lab.class)
@Tag("heavy")
class ModelIT {
    private static final long SEED = Long.parseLong(System.getenv().getOrDefault("FIREPIT_TEST_SEED", "1"));
    private static final int STEPS = Integer.parseInt(System.getenv().getOrDefault("FIREPIT_TEST_STEPS", "40"));
    private static final int MAX_SANDBOXES = 5;
    private static final int MAX_CHECKPOINTS = 8;
    private static final String MEMORY_BLOB = "/dev/shm/blob";
    private static final String DISK_BLOB = "/home/user/blob";

    /** Steps are drawn from a shuffled list of 40, so that a short run has every kind. */
    private enum Step {
        WRITE(11),
        CHECKPOINT(5),
        DISK_CHECKPOINT(1),
        ROLLBACK(5),
        FORK(3),
        CREATE(1),
        PAUSE(2),
        SUSPEND(3),
        RESUME(4),
        DELETE_SANDBOX(2),
        DELETE_CHECKPOINT(2),
        KILL_SERVER(1);

        final int weight;

        Step(int weight) {
            this.weight = weight;
        }
    }

    private final Random random = new Random(SEED);
    private final Model model = new Model();
    private final List<Step> pending = new ArrayList<>();
    private final List<String> log = new ArrayList<>();
    private LabServer server;
    private LabClient api;

    @Test
    void sandboxesHoldWhatTheModelSays(SpareServer spare) {
        server = spare.server();
        api = server.api();
        try {
            ExpectedSandbox first = add(api.create(), Content.EMPTY, null);
            var taken = EnumSet.noneOf(Step.class);
            for (int count = 0; count < STEPS; count++) {
                Step step = nextStep();
                taken.add(step);
                log.add(step.name());
                take(step);
                compareLists(first.sandbox.id());
            }
            log.add("the last comparison");
            model.sandboxesIn("running").forEach(this::compare);
            model.sandboxesIn("paused", "suspended").forEach(this::resume);
            ExpectedSandbox last = model.sandboxes.getFirst();
            List.copyOf(model.checkpoints).forEach(target -> rollBack(last, target, false));
            if (STEPS >= 40 && SEED == 1) {
                assertThat(taken).containsExactly(Step.values());
            }
        } catch (RuntimeException | AssertionError e) {
            throw new AssertionError(
                    "FIREPIT_TEST_SEED=%d failed after:%n%s%n%s".formatted(SEED, String.join("\n", log), e), e);
        } finally {
            model.sandboxes.forEach(expected -> expected.sandbox.close());
            model.checkpoints.forEach(each -> api.delete("/checkpoints/" + each.id));
        }
    }

    /** Draws the first step that is possible. Those that aren't yet stay at the front of the list. */
    private Step nextStep() {
        if (pending.stream().noneMatch(this::isPossible)) {
            pending.clear();
            for (Step step : Step.values()) {
                pending.addAll(Collections.nCopies(step.weight, step));
            }
            Collections.shuffle(pending, random);
        }
        Step step = pending.stream().filter(this::isPossible).findFirst().orElseThrow();
        pending.remove(step);
        return step;
    }

    private boolean isPossible(Step step) {
        return switch (step) {
            case WRITE, PAUSE -> !model.sandboxesIn("running").isEmpty();
            case CHECKPOINT, DISK_CHECKPOINT -> model.checkpoints.size() < MAX_CHECKPOINTS;
            case ROLLBACK, DELETE_CHECKPOINT -> !model.checkpoints.isEmpty();
            case FORK -> model.sandboxes.size() < MAX_SANDBOXES;
            case CREATE -> model.sandboxes.size() < MAX_SANDBOXES && !model.checkpoints.isEmpty();
            case SUSPEND -> !model.sandboxesIn("running", "paused").isEmpty();
            case RESUME -> !model.sandboxesIn("paused", "suspended").isEmpty();
            case DELETE_SANDBOX -> model.sandboxes.size() > 1;
            case KILL_SERVER -> true;
        };
    }

    private void take(Step step) {
        switch (step) {
            case WRITE -> write(pickSandbox("running"));
            case CHECKPOINT, DISK_CHECKPOINT -> {
                ExpectedSandbox expected = pickSandbox();
                boolean full = step == Step.CHECKPOINT;
                String id = expected.sandbox.checkpoint(Map.of("kind", full ? "full" : "disk"));
                model.save(expected, note(id), full ? expected.content : expected.content.diskOnly());
            }
            case ROLLBACK ->
                rollBack(pickSandbox(), pickCheckpoint(), random.nextBoolean() && isPossible(Step.CHECKPOINT));
            case FORK -> {
                ExpectedSandbox parent = pickSandbox();
                int count = Math.min(1 + random.nextInt(2), MAX_SANDBOXES - model.sandboxes.size());
                parent.sandbox.fork(Map.of("count", count)).forEach(child -> add(child, parent.content, parent.at));
            }
            case CREATE -> {
                ExpectedCheckpoint source = pickCheckpoint();
                add(api.create(Map.of("checkpoint", source.id)), source.content, source);
            }
            case PAUSE -> {
                ExpectedSandbox expected = pickSandbox("running");
                expected.sandbox.pause();
                expected.state = "paused";
            }
            case SUSPEND -> {
                ExpectedSandbox expected = pickSandbox("running", "paused");
                expected.sandbox.suspend();
                expected.state = "suspended";
            }
            case RESUME -> resume(pickSandbox("paused", "suspended"));
            case DELETE_SANDBOX -> {
                ExpectedSandbox expected = pickSandbox();
                expected.sandbox.delete();
                model.delete(expected);
            }
            case DELETE_CHECKPOINT -> {
                ExpectedCheckpoint checkpoint = pickCheckpoint();
                api.delete("/checkpoints/" + checkpoint.id).expect(204);
                model.delete(checkpoint);
            }
            case KILL_SERVER -> {
                server.kill();
                server.restart();
                model.sandboxesIn("running").forEach(this::compare);
            }
        }
    }

    private void write(ExpectedSandbox expected) {
        Content old = expected.content;
        String word = log.size() + ".";
        boolean inMemory = random.nextBoolean();
        int seed = log.size();
        expected.sandbox.upload(inMemory ? MEMORY_BLOB : DISK_BLOB, blob(seed));
        expected.recorder().append(word);
        expected.content = new Content(
                old.pid(),
                old.memoryWords() + word,
                old.diskWords() + word,
                inMemory ? seed : old.memoryBlob(),
                inMemory ? old.diskBlob() : seed);
    }

    private void rollBack(ExpectedSandbox expected, ExpectedCheckpoint target, boolean save) {
        note(save ? "saving" : "not saving");
        JsonNode result = expected.sandbox.rollBack(Map.of("checkpoint", target.id, "save", save));
        if (save) {
            model.save(expected, note(result.path("saved").asText()), expected.content);
            expected.automatic.add(expected.at);
        }
        expected.at = target;
        expected.content = target.content;
        expected.state = "running";
        compare(expected);
    }

    private void resume(ExpectedSandbox expected) {
        expected.sandbox.resume();
        expected.state = "running";
        compare(expected);
    }

    private ExpectedSandbox add(LabSandbox sandbox, Content content, @Nullable ExpectedCheckpoint at) {
        var expected = new ExpectedSandbox(sandbox, content, at);
        model.sandboxes.add(expected);
        compare(expected);
        return expected;
    }

    /** Starts a new recorder in a guest that has just booted. */
    private void compare(ExpectedSandbox expected) {
        note("comparing " + expected.sandbox.id());
        Content want = expected.content;
        if (want.pid() == 0) {
            assertThat(api.items(expected.sandbox.path("/processes")))
                    .noneMatch(each -> each.path("running").asBoolean());
            expected.content =
                    new Content(StateRecorder.start(expected.sandbox).pid(), "", want.diskWords(), 0, want.diskBlob());
        }
        assertThat(expected.recorder().append("")).as("words in memory").isEqualTo(want.memoryWords());
        assertThat(expected.recorder().onDisk()).as("words on disk").isEqualTo(want.diskWords());
        compareBlob(expected.sandbox, MEMORY_BLOB, want.memoryBlob());
        compareBlob(expected.sandbox, DISK_BLOB, want.diskBlob());
    }

    private void compareBlob(LabSandbox sandbox, String file, int seed) {
        if (seed == 0) {
            api.get(sandbox.path("/files?path=" + file)).problem(404, "file_not_found");
        } else {
            assertThat(Arrays.mismatch(sandbox.download(file), blob(seed)))
                    .as("the first wrong byte of %s", file)
                    .isEqualTo(-1);
        }
    }

    private void compareLists(String lineage) {
        assertThat(api.items("/sandboxes"))
                .map(each -> each.path("id").asText() + " " + each.path("state").asText() + " "
                        + each.path("checkpoint").asText())
                .containsExactlyInAnyOrderElementsOf(model.describeSandboxes());
        assertThat(api.items("/checkpoints?lineage=" + lineage))
                .map(each ->
                        each.path("id").asText() + " " + each.path("parent").asText())
                .containsExactlyElementsOf(model.describeCheckpoints());
    }

    private static byte[] blob(int seed) {
        var bytes = new byte[256 * 1024];
        new Random(seed).nextBytes(bytes);
        return bytes;
    }

    /** With no states, picks among all. */
    private ExpectedSandbox pickSandbox(String... states) {
        List<ExpectedSandbox> sandboxes = states.length == 0 ? model.sandboxes : model.sandboxesIn(states);
        ExpectedSandbox expected = sandboxes.get(random.nextInt(sandboxes.size()));
        note(expected.state + " " + expected.sandbox.id());
        return expected;
    }

    private ExpectedCheckpoint pickCheckpoint() {
        ExpectedCheckpoint checkpoint = model.checkpoints.get(random.nextInt(model.checkpoints.size()));
        note("checkpoint " + checkpoint.id);
        return checkpoint;
    }

    private String note(String detail) {
        log.add((log.isEmpty() ? "start" : log.removeLast()) + ", " + detail);
        return detail;
    }
}
