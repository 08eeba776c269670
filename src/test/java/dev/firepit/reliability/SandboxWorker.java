package dev.firepit.reliability;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;

/** Takes up to two sandboxes of one lineage, and their checkpoints, through every change of state. */
final class SandboxWorker implements Worker {
    private static final int MAX_SANDBOXES = 2;
    private static final int MAX_CHECKPOINTS = 3;
    private static final int HISTORY = 25;
    private static final String IN_MEMORY = "/dev/shm/word";
    private static final String ON_DISK = "/home/user/word";
    private static final String RUNNING = "running";
    private static final String PAUSED = "paused";
    private static final String SUSPENDED = "suspended";

    private record Content(String memory, String disk) {
        static final Content EMPTY = new Content("", "");
    }

    private record ExpectedSandbox(String state, Content content) {
        ExpectedSandbox in(String next) {
            return new ExpectedSandbox(next, content);
        }
    }

    /** What the call under way will have done if it takes effect. Each part is all or nothing. */
    private static final class Intent {
        final Map<String, ExpectedSandbox> changes = new HashMap<>();
        Optional<Content> newSandbox = Optional.empty();
        Optional<Content> newCheckpoint = Optional.empty();
        String deleted = "";
    }

    private final LabClient api;
    private final Random random;
    private final String name;
    private final Map<String, ExpectedSandbox> sandboxes = new LinkedHashMap<>();
    private final Map<String, Content> checkpoints = new LinkedHashMap<>();
    /** The sandbox of each checkpoint that a rollback saved. */
    private final Map<String, String> automatic = new HashMap<>();

    private final Deque<String> history = new ArrayDeque<>();
    private final Map<String, Integer> cutShort = new TreeMap<>();
    private final UsageLedger ledger = new UsageLedger();
    private Intent intent = new Intent();
    private String underWay = "";
    private String lineage = "";
    private int words;

    SandboxWorker(LabClient api, Random random, String name) {
        this.api = api;
        this.random = random;
        this.name = name;
    }

    @Override
    public void step() {
        var choices = new LinkedHashMap<String, Runnable>();
        String id = sandboxes.isEmpty() ? "" : pick(sandboxes.keySet());
        if (id.isEmpty()) {
            offerWithoutSandbox(choices);
        } else {
            offer(choices, api.sandbox(id), sandboxes.get(id));
        }
        underWay = pick(choices.keySet());
        note(underWay + " " + id);
        choices.get(underWay).run();
        intent = new Intent();
        underWay = "";
    }

    private void offerWithoutSandbox(Map<String, Runnable> choices) {
        if (checkpoints.isEmpty()) {
            choices.put("create", () -> add(Content.EMPTY, () -> api.create(Map.of("labels", labels()))));
        } else {
            String source = pick(checkpoints.keySet());
            choices.put("create from a checkpoint", () -> add(checkpoints.get(source), () -> createFrom(source)));
            choices.put("delete a checkpoint", () -> deleteCheckpoint(source));
        }
    }

    private void offer(Map<String, Runnable> choices, LabSandbox sandbox, ExpectedSandbox expected) {
        if (expected.state.equals(RUNNING)) {
            String word = name + ++words;
            choices.put(
                    "write memory", () -> write(sandbox, IN_MEMORY, word, new Content(word, expected.content.disk)));
            choices.put("write disk", () -> write(sandbox, ON_DISK, word, new Content(expected.content.memory, word)));
            choices.put("pause", () -> change(sandbox, expected.in(PAUSED), sandbox::pause));
        } else {
            choices.put("resume", () -> change(sandbox, expected.in(RUNNING), sandbox::resume));
        }
        if (!expected.state.equals(SUSPENDED)) {
            choices.put("suspend", () -> change(sandbox, expected.in(SUSPENDED), sandbox::suspend));
        }
        if (sandboxes.size() < MAX_SANDBOXES) {
            choices.put(
                    "fork",
                    () -> add(expected.content, () -> sandbox.fork(Map.of()).getFirst()));
        }
        boolean roomToSave = checkpoints.size() < MAX_CHECKPOINTS;
        if (roomToSave) {
            choices.put("checkpoint", () -> {
                intent.newCheckpoint = Optional.of(expected.content);
                checkpoints.put(sandbox.checkpoint(Map.of()), expected.content);
            });
        }
        if (!checkpoints.isEmpty()) {
            String target = pick(checkpoints.keySet());
            choices.put("rollback", () -> rollBack(sandbox, expected, target, roomToSave && random.nextBoolean()));
            choices.put("delete a checkpoint", () -> deleteCheckpoint(target));
        }
        choices.put("delete", () -> {
            intent.deleted = sandbox.id();
            ledger.time(sandbox::delete);
            ledger.note(sandbox.id(), UsageLedger.DELETED);
            sandboxes.remove(sandbox.id());
            forgetAutomaticCheckpoints(sandbox.id());
        });
    }

    private Map<String, String> labels() {
        return Map.of("worker", name);
    }

    private LabSandbox createFrom(String checkpoint) {
        return api.create(Map.of("checkpoint", checkpoint, "labels", labels()));
    }

    private void add(Content content, Supplier<LabSandbox> call) {
        intent.newSandbox = Optional.of(content);
        var made = new AtomicReference<LabSandbox>();
        ledger.time(() -> made.set(call.get()));
        LabSandbox sandbox = made.get();
        ledger.note(sandbox.id(), RUNNING);
        sandboxes.put(sandbox.id(), new ExpectedSandbox(RUNNING, content));
        intent = new Intent();
        lineage = sandbox.get().path("lineage").asText();
        assertThat(contentOf(sandbox)).isEqualTo(content);
    }

    private void write(LabSandbox sandbox, String file, String word, Content after) {
        change(sandbox, new ExpectedSandbox(RUNNING, after), () -> sandbox.upload(file, word.getBytes(UTF_8)));
    }

    private void rollBack(LabSandbox sandbox, ExpectedSandbox expected, String target, boolean save) {
        intent.newCheckpoint = Optional.of(expected.content).filter(_ -> save);
        change(sandbox, new ExpectedSandbox(RUNNING, checkpoints.get(target)), () -> {
            JsonNode result = sandbox.rollBack(Map.of("checkpoint", target, "save", save));
            if (save) {
                checkpoints.put(result.path("saved").asText(), expected.content);
                automatic.put(result.path("saved").asText(), sandbox.id());
            }
        });
    }

    private void change(LabSandbox sandbox, ExpectedSandbox after, Runnable call) {
        intent.changes.put(sandbox.id(), after);
        ledger.time(call);
        ledger.note(sandbox.id(), after.state);
        sandboxes.put(sandbox.id(), after);
        intent = new Intent();
        if (after.state.equals(RUNNING)) {
            assertThat(contentOf(sandbox)).isEqualTo(after.content);
        }
    }

    private void forgetAutomaticCheckpoints(String sandbox) {
        checkpoints.keySet().removeIf(id -> sandbox.equals(automatic.get(id)));
        automatic.keySet().retainAll(checkpoints.keySet());
    }

    private void deleteCheckpoint(String id) {
        intent.deleted = id;
        api.delete("/checkpoints/" + id).expect(204);
        checkpoints.remove(id);
    }

    @Override
    public void check() {
        note("the server was killed");
        if (!underWay.isEmpty()) {
            cutShort.merge(underWay, 1, Integer::sum);
        }
        if (sandboxes.containsKey(intent.deleted)
                && api.get("/sandboxes/" + intent.deleted).status() == 404) {
            sandboxes.remove(intent.deleted);
            ledger.note(intent.deleted, UsageLedger.DELETED);
            forgetAutomaticCheckpoints(intent.deleted);
        }
        checkSandboxes();
        checkCheckpoints();
        intent = new Intent();
        underWay = "";
    }

    private void checkSandboxes() {
        var states = new LinkedHashMap<String, String>();
        for (JsonNode listed : api.items("/sandboxes?label=worker=" + name)) {
            states.put(listed.path("id").asText(), listed.path("state").asText());
            lineage = listed.path("lineage").asText();
        }
        intent.newSandbox.ifPresent(content -> firstUnknown(states.keySet(), sandboxes)
                .ifPresent(id -> sandboxes.put(id, new ExpectedSandbox(RUNNING, content))));
        assertThat(states.keySet()).as("sandboxes").isEqualTo(sandboxes.keySet());

        states.forEach((id, state) -> {
            ExpectedSandbox before = sandboxes.get(id);
            // A paused or suspended sandbox is read when it next runs.
            var found = new ExpectedSandbox(state, state.equals(RUNNING) ? contentOf(api.sandbox(id)) : before.content);
            assertThat(found).as("sandbox %s", id).isIn(before, intent.changes.getOrDefault(id, before));
            sandboxes.put(id, found);
            ledger.note(id, state);
        });
    }

    private void checkCheckpoints() {
        List<JsonNode> found = lineage.isEmpty() ? List.of() : api.items("/checkpoints?lineage=" + lineage);
        List<String> listed =
                found.stream().map(each -> each.path("id").asText()).toList();
        found.stream()
                .filter(each -> each.path("origin").asText().equals("rollback"))
                .forEach(each -> automatic.put(
                        each.path("id").asText(), each.path("sandbox").asText()));
        if (!listed.contains(intent.deleted)) {
            checkpoints.remove(intent.deleted);
        }
        intent.newCheckpoint.ifPresent(
                content -> firstUnknown(listed, checkpoints).ifPresent(id -> checkpoints.put(id, content)));
        assertThat(listed).as("checkpoints").containsExactlyInAnyOrderElementsOf(checkpoints.keySet());
    }

    private static Optional<String> firstUnknown(Collection<String> ids, Map<String, ?> known) {
        return ids.stream().filter(id -> !known.containsKey(id)).findFirst();
    }

    private static Content contentOf(LabSandbox sandbox) {
        String script = "read -r memory <$0; read -r disk <$1; printf %s \"$memory/$disk\"";
        String[] words = sandbox.run("sh", "-c", script, IN_MEMORY, ON_DISK).split("/", -1);
        return new Content(words[0], words[1]);
    }

    @Override
    public void finish() {
        sandboxes.forEach((id, expected) -> {
            try (var sandbox = api.sandbox(id)) {
                if (!expected.state.equals(RUNNING)) {
                    sandbox.resume();
                }
                assertThat(contentOf(sandbox)).as("sandbox %s", id).isEqualTo(expected.content);
            }
        });
        checkpoints.forEach((id, content) -> {
            try (var sandbox = createFrom(id)) {
                assertThat(contentOf(sandbox)).as("checkpoint %s", id).isEqualTo(content);
            }
            api.delete("/checkpoints/" + id).expect(204);
        });
    }

    UsageLedger ledger() {
        return ledger;
    }

    long vms() {
        return sandboxes.values().stream()
                .filter(expected -> !expected.state.equals(SUSPENDED))
                .count();
    }

    long maxSnapshots() {
        return sandboxes.size() - vms() + checkpoints.size();
    }

    /** How often a kill came during each kind of step. */
    Map<String, Integer> cutShort() {
        return cutShort;
    }

    @Override
    public String history() {
        return name + ": " + String.join("; ", history);
    }

    private void note(String event) {
        if (history.size() == HISTORY) {
            history.remove();
        }
        history.add(event);
    }

    private String pick(Collection<String> choices) {
        return List.copyOf(choices).get(random.nextInt(choices.size()));
    }
}
