package dev.firepit.http.mcp;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.host.StoredJson;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.http.peer.RequestForwarder;
import dev.firepit.sandbox.CheckpointDeletion;
import dev.firepit.sandbox.IngressConfig;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxNames;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.lifecycle.FirstUsePreparer;
import dev.firepit.sandbox.lifecycle.LifecycleService;
import dev.firepit.sandbox.lifecycle.MountService;
import dev.firepit.sandbox.lifecycle.ResizeService;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.template.BuiltInTemplates;
import dev.firepit.volume.mount.MountResolver;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tools that make, list, resize and delete sandboxes. */
@Singleton
final class SandboxTools {
    private static final ToolParameter NAME = ToolParameter.text(
                    "name",
                    "A name that no other sandbox has. If it has only a-z, 0-9, - and _, it works in place of the id.")
            .optional();

    private static final ToolParameter TEMPLATE = ToolParameter.text(
                    "template",
                    "base (the default) is Debian with Python, Node.js, git and gcc. " + BuiltInTemplates.INTERPRETER
                            + " adds a Jupyter kernel with numpy, pandas and matplotlib, for run_code."
                            + " docker adds a Docker daemon. The operator may have more.")
            .optional();
    private static final ToolParameter CPUS = ToolParameter.number("cpus", 1, 32, "Default: the template's.");
    private static final ToolParameter MEMORY =
            ToolParameter.number("memoryMib", 192, 65_536, "Default: the template's.");
    private static final ToolParameter NEW_CPUS = ToolParameter.number("cpus", 1, 32, "Needs reboot.");
    private static final ToolParameter NEW_MEMORY = ToolParameter.number("memoryMib", 192, 65_536, "Needs reboot.");
    private static final ToolParameter NEW_DISK = ToolParameter.number("diskMib", 2048, 1_048_576, "It can only grow.");
    private static final ToolParameter REBOOT = ToolParameter.flag("reboot", "Allow a boot, which ends its processes.");
    private static final ToolParameter CURSOR =
            ToolParameter.text("cursor", "The `next` of the page before.").optional();
    private static final ToolParameter KEEP =
            ToolParameter.flag("keepCheckpoints", "Leave its checkpoints, for its forks to go back to.");
    private static final int PAGE = 100;
    /** Agents often forget to delete their sandboxes. A suspended one holds no memory, and loses nothing. */
    private static final LifecyclePolicy SLEEP_WHEN_IDLE = new LifecyclePolicy(null, 900, true, null, null, null, null);

    private final SandboxService sandboxes;
    private final FirstUsePreparer firstUse;
    private final LifecycleService lifecycle;
    private final ResizeService resizes;
    private final RequestForwarder forwarder;
    private final NetworkPolicyService egress;
    private final MountResolver mounts;
    private final MountService mounted;

    SandboxTools(
            SandboxService sandboxes,
            FirstUsePreparer firstUse,
            LifecycleService lifecycle,
            ResizeService resizes,
            RequestForwarder forwarder,
            NetworkPolicyService egress,
            MountResolver mounts,
            MountService mounted) {
        this.mounted = mounted;
        this.mounts = mounts;
        this.egress = egress;
        this.lifecycle = lifecycle;
        this.resizes = resizes;
        this.sandboxes = sandboxes;
        this.firstUse = firstUse;
        this.forwarder = forwarder;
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
                        List.of(ToolCall.SANDBOX),
                        call -> call.result().addJson(describe(lifecycle.resume(call.sandbox(), false)))),
                new Tool(
                        "resize_sandbox",
                        Tool.Effect.CHANGES,
                        "Gives a sandbox more disk, memory or vCPUs. Its files stay. The disk grows while it runs.",
                        List.of(ToolCall.SANDBOX, NEW_CPUS, NEW_MEMORY, NEW_DISK, REBOOT),
                        this::resize),
                new Tool(
                        "delete_sandbox",
                        Tool.Effect.CHANGES,
                        "Deletes a sandbox for good, with its files and the checkpoints that were taken of it, except any that a person has marked as kept. Its forks go on.",
                        List.of(ToolCall.SANDBOX, KEEP),
                        this::delete));
    }

    private void create(ToolCall call) {
        ToolArguments given = call.arguments();
        var labels = new HashMap<>(call.ownerLabels());
        given.text(NAME).ifPresent(name -> labels.put("name", name));
        var request = new SandboxRequest(
                // Any other text stays only a label.
                given.text(NAME).filter(SandboxNames::isName).orElse(null),
                given.text(TEMPLATE).orElse(null),
                null,
                false,
                given.number(CPUS).orElse(null),
                given.number(MEMORY).orElse(null),
                null,
                Map.of(),
                labels,
                SLEEP_WHEN_IDLE,
                call.network(),
                IngressConfig.PRIVATE,
                null,
                mounts.ofKey(call.exchange().caller().key()));
        forwarder.placeCreate(call.exchange(), request);
        firstUse.await(call.exchange().tenant(), request);
        call.result().addJson(describe(sandboxes.create(call.exchange().tenant(), request, Optional.empty())));
    }

    private void resize(ToolCall call) {
        ToolArguments given = call.arguments();
        Sandbox sandbox = resizes.resize(
                call.sandbox(),
                given.number(NEW_CPUS).orElse(null),
                given.number(NEW_MEMORY).orElse(null),
                given.number(NEW_DISK).orElse(null),
                given.flag(REBOOT));
        call.result()
                .addJson(describe(sandbox)
                        .put("cpus", sandbox.size().cpus())
                        .put("memoryMib", sandbox.size().memoryMib())
                        .put("diskMib", sandbox.size().diskMib()));
    }

    private void list(ToolCall call) {
        Page<Sandbox> page = sandboxes.list(
                call.exchange().tenant(),
                new SandboxService.Filter(call.ownerLabels(), List.of()),
                call.arguments().text(CURSOR),
                PAGE);
        ObjectNode json = describe(page.items());
        Optional.ofNullable(page.next()).ifPresent(next -> json.put("next", next));
        call.result().addJson(json);
    }

    private void delete(ToolCall call) {
        SandboxId id = call.sandbox();
        int deleted =
                sandboxes.delete(id, call.arguments().flag(KEEP) ? CheckpointDeletion.NONE : CheckpointDeletion.ALL);
        call.result().addJson(Map.of("deleted", id.value(), "deletedCheckpoints", deleted));
    }

    ObjectNode describe(List<Sandbox> listed) {
        ObjectNode json = StoredJson.MAPPER.createObjectNode();
        json.putArray("sandboxes").addAll(listed.stream().map(this::describe).toList());
        return json;
    }

    private ObjectNode describe(Sandbox sandbox) {
        ObjectNode json = StoredJson.MAPPER
                .createObjectNode()
                .put("sandbox", sandbox.id().value())
                .put("state", sandbox.state().wireName())
                .put("template", sandbox.template());
        Optional.ofNullable(sandbox.name())
                .or(() -> Optional.ofNullable(sandbox.labels().get("name")))
                .ifPresent(name -> json.put("name", name));
        Optional.ofNullable(sandbox.forkedFrom()).ifPresent(parent -> json.put("forkedFrom", parent));
        Optional.ofNullable(sandbox.failure()).ifPresent(failure -> json.put("failure", failure));
        NetworkPolicy network = egress.withoutRevoked(sandbox.id().tenant(), sandbox.network());
        network.allow().forEach(json.putArray("mayReach")::add);
        network.ask()
                .forEach(rule -> json.withArrayProperty("waitsForHumanApproval").add(rule));
        network.deny().forEach(rule -> json.withArrayProperty("mayNotReach").add(rule));
        network.profiles()
                .forEach(name -> json.withArrayProperty("networkProfiles").add(name));
        network.secrets()
                .forEach(name ->
                        json.withArrayProperty("credentialsAddedToRequests").add(name));
        for (MountRow mount : mounted.of(sandbox.id())) {
            json.withArrayProperty("volumesThatOutliveIt")
                    .addObject()
                    .put("path", mount.path())
                    .put("readOnly", mount.readOnly());
        }
        return json;
    }
}
