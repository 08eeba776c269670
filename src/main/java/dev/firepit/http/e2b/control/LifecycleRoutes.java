package dev.firepit.http.e2b.control;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.SandboxUpdate;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import dev.firepit.sandbox.lifecycle.ForkService;
import dev.firepit.sandbox.lifecycle.LifecycleService;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Pausing, which is a suspend; connecting; forks; and snapshots, which are checkpoints. */
@Singleton
final class LifecycleRoutes {
    private final SandboxService sandboxes;
    private final LifecycleService lifecycle;
    private final ForkService forks;
    private final CheckpointService checkpoints;
    private final SandboxDocuments documents;

    LifecycleRoutes(
            SandboxService sandboxes,
            LifecycleService lifecycle,
            ForkService forks,
            CheckpointService checkpoints,
            SandboxDocuments documents) {
        this.sandboxes = sandboxes;
        this.lifecycle = lifecycle;
        this.forks = forks;
        this.checkpoints = checkpoints;
        this.documents = documents;
    }

    /** Clients connect as a matter of course, so it never takes a lost sandbox back to an older state. */
    void connect(HttpExchange exchange, SandboxId id) {
        LifecycleService.Attended attended = attend(E2bFields.of(exchange), id, sandbox -> {
            if (sandbox.state() == SandboxState.LOST) {
                throw new FirepitException(
                        ErrorCode.WRONG_STATE,
                        "sandbox %s was lost with its host; POST /sandboxes/%1$s/resume or `%s` starts it from its last stored checkpoint"
                                .formatted(id, Hint.command("resume " + id)));
            }
        });
        E2bJson.send(exchange, attended.resumed() ? 201 : 200, documents.connection(exchange, attended.sandbox()));
    }

    void resume(HttpExchange exchange, SandboxId id) {
        E2bFields body = E2bFields.of(exchange);
        Optional<Boolean> autoPause = body.flag("autoPause");
        LifecycleService.Attended attended = attend(body, id, sandbox -> {
            if (sandbox.state() == SandboxState.RUNNING) {
                throw new FirepitException(ErrorCode.WRONG_STATE, "sandbox %s is already running".formatted(id));
            }
            if (autoPause.isPresent() && autoPause.get() != sandbox.policy().suspendsOnExpiry()) {
                throw body.invalid("autoPause", "Firepit doesn't support changing it here; leave it out");
            }
        });
        E2bJson.send(exchange, 201, documents.connection(exchange, attended.sandbox()));
    }

    void refresh(HttpExchange exchange, SandboxId id) {
        Duration time = SandboxRoutes.timeout(E2bFields.of(exchange), "duration");
        sandboxes.update(id, new SandboxUpdate().extendTtl(time).require(sandbox -> {
                    if (sandbox.state() != SandboxState.RUNNING) {
                        throw new FirepitException(
                                ErrorCode.SANDBOX_NOT_FOUND, "sandbox %s isn't running".formatted(id));
                    }
                }));
        E2bJson.sendNothing(exchange);
    }

    private LifecycleService.Attended attend(E2bFields body, SandboxId id, Consumer<Sandbox> check) {
        Duration timeout = SandboxRoutes.timeout(body, "timeout");
        boolean fromDisk = !body.flag("memory").orElse(true);
        body.refuseTheRest();
        return lifecycle.attend(id, timeout, fromDisk, check);
    }

    void pause(HttpExchange exchange, SandboxId id) {
        E2bFields body = E2bFields.of(exchange);
        boolean keepMemory = body.flag("memory").orElse(true);
        if (body.flag("requireHealthyGuest").orElse(false)) {
            try (SandboxAccess access = sandboxes.open(id, false)) {
                access.guest().stats();
            }
        }
        body.refuseTheRest();
        lifecycle.suspend(id, keepMemory);
        E2bJson.sendNothing(exchange);
    }

    void fork(HttpExchange exchange, SandboxId id) {
        E2bFields body = E2bFields.of(exchange);
        int count = body.number("count").orElse(1);
        Duration timeout = SandboxRoutes.timeout(body, "timeout");
        body.refuseTheRest();
        Stream<JsonNode> children = forks.fork(id, count, Map.of(), timeout).stream()
                .map(child -> E2bJson.object().set("sandbox", documents.connection(exchange, child)));
        E2bJson.send(exchange, 201, E2bJson.array(children));
    }

    void snapshot(HttpExchange exchange, SandboxId id) {
        E2bFields body = E2bFields.of(exchange);
        String name = body.text("name").map(SandboxRoutes::untagged).orElse(null);
        Checkpoint.Kind kind = body.flag("memory").orElse(true) ? Checkpoint.Kind.FULL : Checkpoint.Kind.DISK;
        body.refuseTheRest();
        E2bJson.send(exchange, 201, document(checkpoints.take(id, kind, name, Map.of())));
    }

    void listSnapshots(HttpExchange exchange) {
        var filter = new CheckpointService.Filter(
                E2bJson.query(exchange.request(), "sandboxID"),
                Optional.empty(),
                E2bJson.query(exchange.request(), "name").map(SandboxRoutes::untagged),
                Map.of());
        Page<Checkpoint> page = checkpoints.list(
                exchange.tenant(),
                filter,
                E2bJson.query(exchange.request(), "nextToken"),
                E2bJson.limit(exchange.request()));
        E2bJson.sendPage(exchange, page.items().stream().map(LifecycleRoutes::document), page.next());
    }

    void deleteSnapshot(HttpExchange exchange, String idOrName) {
        String name = SandboxRoutes.untagged(idOrName);
        var named = new CheckpointService.Filter(Optional.empty(), Optional.empty(), Optional.of(name), Map.of());
        // Deleting the newest would quietly give its name back to an older state, and the others may be wanted.
        if (checkpoints.list(exchange.tenant(), named, Optional.empty(), 1).next() != null) {
            throw new FirepitException(
                    ErrorCode.NAME_TAKEN, "several snapshots are named '%s'; delete them by id".formatted(name));
        }
        checkpoints.delete(
                exchange.tenant(), checkpoints.resolve(exchange.tenant(), name).orElse(name));
        E2bJson.sendNothing(exchange);
    }

    private static ObjectNode document(Checkpoint checkpoint) {
        return E2bJson.object()
                .put("snapshotID", checkpoint.id())
                .set("names", E2bJson.tree(Stream.ofNullable(checkpoint.name()).toList()));
    }
}
