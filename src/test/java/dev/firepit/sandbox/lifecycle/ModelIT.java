package dev.firepit.sandbox.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StateRecorder;
import dev.firepit.sandbox.lifecycle.Model.Box;
import dev.firepit.sandbox.lifecycle.Model.Content;
import dev.firepit.sandbox.lifecycle.Model.Saved;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Runs a seeded random sequence of operations on real VMs, and compares them with a {@link Model} after each. */
@ExtendWith(Lab.class)
class ModelIT {
    private static final long SEED = Long.parseLong(System.getenv().getOrDefault("FIREPIT_TEST_SEED", "1"));
    private static final int STEPS = Integer.parseInt(System.getenv().getOrDefault("FIREPIT_TEST_STEPS", "40"));
    private static final int MOST_SANDBOXES = 5;
    private static final int MOST_CHECKPOINTS = 8;
    private static final String MEMORY_BLOB = "/dev/shm/blob";
    private static final String DISK_BLOB = "/home/user/blob";

    /** Steps are dealt from a shuffled deck of 40, so that a short run has every kind. */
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

        final int cards;

        Step(int cards) {
            this.cards = cards;
        }
    }

    private final Random random = new Random(SEED);
    private final Model model = new Model();
    private final List<Step> deck = new ArrayList<>();
    private final List<String> log = new ArrayList<>();
    private LabServer server;
    private LabClient api;

    @Test
    void sandboxesHoldWhatTheModelSays(SpareServer spare) {
        server = spare.server();
        api = server.api();
        try {
            Box first = add(api.create(), Content.EMPTY, null);
            var taken = EnumSet.noneOf(Step.class);
            for (int count = 0; count < STEPS; count++) {
                Step step = deal();
                taken.add(step);
                log.add(step.name());
                take(step);
                compareLists(first.sandbox.id());
            }
            log.add("the last comparison");
            model.boxesIn("running").forEach(this::compare);
            model.boxesIn("paused", "suspended").forEach(this::resume);
            Box last = model.boxes.getFirst();
            List.copyOf(model.checkpoints).forEach(target -> rollBack(last, target, false));
            if (STEPS >= 40 && SEED == 1) {
                assertThat(taken).containsExactly(Step.values());
            }
        } catch (RuntimeException | AssertionError e) {
            throw new AssertionError(
                    "FIREPIT_TEST_SEED=%d failed after:%n%s%n%s".formatted(SEED, String.join("\n", log), e), e);
        } finally {
            model.boxes.forEach(box -> box.sandbox.close());
            model.checkpoints.forEach(each -> api.delete("/checkpoints/" + each.id));
        }
    }

    /** A card that can't be played yet stays on top, for when it can. */
    private Step deal() {
        if (deck.stream().noneMatch(this::isPossible)) {
            deck.clear();
            for (Step step : Step.values()) {
                deck.addAll(Collections.nCopies(step.cards, step));
            }
            Collections.shuffle(deck, random);
        }
        Step step = deck.stream().filter(this::isPossible).findFirst().orElseThrow();
        deck.remove(step);
        return step;
    }

    private boolean isPossible(Step step) {
        return switch (step) {
            case WRITE, PAUSE -> !model.boxesIn("running").isEmpty();
            case CHECKPOINT, DISK_CHECKPOINT -> model.checkpoints.size() < MOST_CHECKPOINTS;
            case ROLLBACK, DELETE_CHECKPOINT -> !model.checkpoints.isEmpty();
            case FORK -> model.boxes.size() < MOST_SANDBOXES;
            case CREATE -> model.boxes.size() < MOST_SANDBOXES && !model.checkpoints.isEmpty();
            case SUSPEND -> !model.boxesIn("running", "paused").isEmpty();
            case RESUME -> !model.boxesIn("paused", "suspended").isEmpty();
            case DELETE_SANDBOX -> model.boxes.size() > 1;
            case KILL_SERVER -> true;
        };
    }

    private void take(Step step) {
        switch (step) {
            case WRITE -> write(pickBox("running"));
            case CHECKPOINT, DISK_CHECKPOINT -> {
                Box box = pickBox();
                boolean full = step == Step.CHECKPOINT;
                String id = box.sandbox.checkpoint(Map.of("kind", full ? "full" : "disk"));
                model.save(box, note(id), full ? box.content : box.content.diskOnly());
            }
            case ROLLBACK -> rollBack(pickBox(), pickCheckpoint(), random.nextBoolean() && isPossible(Step.CHECKPOINT));
            case FORK -> {
                Box parent = pickBox();
                int count = Math.min(1 + random.nextInt(2), MOST_SANDBOXES - model.boxes.size());
                parent.sandbox.fork(Map.of("count", count)).forEach(child -> add(child, parent.content, parent.at));
            }
            case CREATE -> {
                Saved source = pickCheckpoint();
                add(api.create(Map.of("checkpoint", source.id)), source.content, source);
            }
            case PAUSE -> {
                Box box = pickBox("running");
                box.sandbox.pause();
                box.state = "paused";
            }
            case SUSPEND -> {
                Box box = pickBox("running", "paused");
                box.sandbox.suspend();
                box.state = "suspended";
            }
            case RESUME -> resume(pickBox("paused", "suspended"));
            case DELETE_SANDBOX -> {
                Box box = pickBox();
                box.sandbox.delete();
                model.delete(box);
            }
            case DELETE_CHECKPOINT -> {
                Saved checkpoint = pickCheckpoint();
                api.delete("/checkpoints/" + checkpoint.id).expect(204);
                model.delete(checkpoint);
            }
            case KILL_SERVER -> {
                server.kill();
                server.restart();
                model.boxesIn("running").forEach(this::compare);
            }
        }
    }

    private void write(Box box) {
        Content old = box.content;
        String word = log.size() + ".";
        boolean inMemory = random.nextBoolean();
        int seed = log.size();
        box.sandbox.upload(inMemory ? MEMORY_BLOB : DISK_BLOB, blob(seed));
        box.witness().tell(word);
        box.content = new Content(
                old.pid(),
                old.memoryWords() + word,
                old.diskWords() + word,
                inMemory ? seed : old.memoryBlob(),
                inMemory ? old.diskBlob() : seed);
    }

    private void rollBack(Box box, Saved target, boolean save) {
        note(save ? "saving" : "not saving");
        JsonNode result = box.sandbox.rollBack(Map.of("checkpoint", target.id, "save", save));
        if (save) {
            model.save(box, note(result.path("saved").asText()), box.content);
            box.automatic.add(box.at);
        }
        box.at = target;
        box.content = target.content;
        box.state = "running";
        compare(box);
    }

    private void resume(Box box) {
        box.sandbox.resume();
        box.state = "running";
        compare(box);
    }

    private Box add(LabSandbox sandbox, Content content, @Nullable Saved at) {
        var box = new Box(sandbox, content, at);
        model.boxes.add(box);
        compare(box);
        return box;
    }

    /** Starts a new witness in a guest that has just booted. */
    private void compare(Box box) {
        note("comparing " + box.sandbox.id());
        Content want = box.content;
        if (want.pid() == 0) {
            assertThat(api.items(box.sandbox.path("/processes")))
                    .noneMatch(each -> each.path("running").asBoolean());
            box.content = new Content(StateRecorder.start(box.sandbox).pid(), "", want.diskWords(), 0, want.diskBlob());
        }
        assertThat(box.witness().tell("")).as("words in memory").isEqualTo(want.memoryWords());
        assertThat(box.witness().onDisk()).as("words on disk").isEqualTo(want.diskWords());
        compareBlob(box.sandbox, MEMORY_BLOB, want.memoryBlob());
        compareBlob(box.sandbox, DISK_BLOB, want.diskBlob());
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
    private Box pickBox(String... states) {
        List<Box> boxes = states.length == 0 ? model.boxes : model.boxesIn(states);
        Box box = boxes.get(random.nextInt(boxes.size()));
        note(box.state + " " + box.sandbox.id());
        return box;
    }

    private Saved pickCheckpoint() {
        Saved checkpoint = model.checkpoints.get(random.nextInt(model.checkpoints.size()));
        note("checkpoint " + checkpoint.id);
        return checkpoint;
    }

    private String note(String detail) {
        log.add((log.isEmpty() ? "start" : log.removeLast()) + ", " + detail);
        return detail;
    }
}
