package dev.firepit.mcp;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.catalog.Page;
import dev.firepit.egress.Egress;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.host.Json;
import dev.firepit.peer.Forwarding;
import dev.firepit.sandbox.CheckpointDeletion;
import dev.firepit.sandbox.Ingress;
import dev.firepit.sandbox.Policy;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.sandbox.Transitions;
import dev.firepit.template.BuiltIns;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tools that make, list and delete sandboxes. */
@Singleton
final class SandboxTools {
    static final Parameter NAME =
            Parameter.text("name", "A name to know it by.").optional();

    private static final Parameter TEMPLATE = Parameter.text(
                    "template",
                    "base (the default) is Debian with Python, Node.js, git and gcc. " + BuiltIns.INTERPRETER
                            + " adds a Jupyter kernel with numpy, pandas and matplotlib, for run_code. The operator may have more.")
            .optional();
    private static final Parameter CPUS = Parameter.number("cpus", 1, 32, "Default: the template's.");
    private static final Parameter MEMORY = Parameter.number("memoryMib", 192, 65_536, "Default: the template's.");
    private static final Parameter CURSOR =
            Parameter.text("cursor", "The `next` of the page before.").optional();
    private static final Parameter KEEP =
            Parameter.flag("keepCheckpoints", "Leave its checkpoints, for its forks to go back to.");
    private static final int PAGE = 100;
    /** Agents forget their sandboxes. One that sleeps holds no memory, and loses nothing. */
    private static final Policy SLEEP_WHEN_IDLE = new Policy(null, 900, true, null, null, null, null);

    private final Sandboxes sandboxes;
    private final Transitions transitions;
    private final Forwarding forwarding;
    private final Egress egress;

    SandboxTools(Sandboxes sandboxes, Transitions transitions, Forwarding forwarding, Egress egress) {
        this.egress = egress;
        this.transitions = transitions;
        this.sandboxes = sandboxes;
        this.forwarding = forwarding;
    }

    List<Tool> all() {
        return List.of(
                new Tool(
                        "create_sandbox",
                        Tool.Effect.ADDS,
                        "Starts a Linux virtual machine, and gives its id and the hosts that it may reach. It is ready at once, and lasts until it is deleted.",
                        List.of(TEMPLATE, NAME, CPUS, MEMORY),
                        this::create),
                new Tool(
                        "list_sandboxes",
                        Tool.Effect.READS,
                        "Lists your sandboxes. One that is suspended wakes by itself when you use it.",
                        List.of(CURSOR),
                        this::list),
                new Tool(
                        "resume_sandbox",
                        Tool.Effect.ADDS,
                        "Starts a sandbox that has stopped or failed. Its files stay, and its processes don't.",
                        List.of(Use.SANDBOX),
                        use -> use.answer().sayJson(describe(transitions.resume(use.sandbox(), false)))),
                new Tool(
                        "delete_sandbox",
                        Tool.Effect.CHANGES,
                        "Deletes a sandbox for good, with its files and the checkpoints that were taken of it, except any that a person has marked as kept. Its forks go on.",
                        List.of(Use.SANDBOX, KEEP),
                        this::delete));
    }

    private void create(Use use) {
        Arguments given = use.arguments();
        var labels = new HashMap<>(use.ownership());
        given.text(NAME).ifPresent(name -> labels.put("name", name));
        var request = new SandboxRequest(
                given.text(TEMPLATE).orElse(null),
                null,
                false,
                given.number(CPUS).orElse(null),
                given.number(MEMORY).orElse(null),
                null,
                Map.of(),
                labels,
                SLEEP_WHEN_IDLE,
                use.network(),
                Ingress.PRIVATE,
                null);
        if (!forwarding.toPlacement(use.exchange(), request)) {
            use.answer().sayJson(describe(sandboxes.create(use.exchange().tenant(), request, Optional.empty())));
        }
    }

    private void list(Use use) {
        Page<Sandbox> page = sandboxes.list(
                use.exchange().tenant(),
                new Sandboxes.Filter(use.ownership(), List.of()),
                use.arguments().text(CURSOR),
                PAGE);
        ObjectNode facts = describe(page.items());
        Optional.ofNullable(page.next()).ifPresent(next -> facts.put("next", next));
        use.answer().sayJson(facts);
    }

    private void delete(Use use) {
        SandboxId id = use.sandbox();
        int deleted =
                sandboxes.delete(id, use.arguments().flag(KEEP) ? CheckpointDeletion.NONE : CheckpointDeletion.ALL);
        use.answer().sayJson(Map.of("deleted", id.value(), "deletedCheckpoints", deleted));
    }

    ObjectNode describe(List<Sandbox> several) {
        ObjectNode facts = Json.MAPPER.createObjectNode();
        facts.putArray("sandboxes").addAll(several.stream().map(this::describe).toList());
        return facts;
    }

    private ObjectNode describe(Sandbox sandbox) {
        ObjectNode facts = Json.MAPPER
                .createObjectNode()
                .put("sandbox", sandbox.id().value())
                .put("state", sandbox.state().wireName())
                .put("template", sandbox.template());
        Optional.ofNullable(sandbox.labels().get("name")).ifPresent(name -> facts.put("name", name));
        Optional.ofNullable(sandbox.forkedFrom()).ifPresent(parent -> facts.put("forkedFrom", parent));
        Optional.ofNullable(sandbox.failure()).ifPresent(failure -> facts.put("failure", failure));
        NetworkPolicy network = egress.withoutRevoked(sandbox.id().tenant(), sandbox.network());
        network.allow().forEach(facts.putArray("mayReach")::add);
        network.deny().forEach(rule -> facts.withArrayProperty("mayNotReach").add(rule));
        network.profiles()
                .forEach(name -> facts.withArrayProperty("networkProfiles").add(name));
        network.secrets()
                .forEach(name ->
                        facts.withArrayProperty("credentialsAddedToRequests").add(name));
        return facts;
    }
}
