package dev.firepit.e2b;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.catalog.Page;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.sandbox.Access;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.Checkpoints;
import dev.firepit.sandbox.Forks;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.SandboxUpdate;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.sandbox.Transitions;
import dev.firepit.web.Exchange;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Pausing, which is a suspend; connecting; forks; and snapshots, which are checkpoints. */
@Singleton
final class StateRoutes {
    private final Sandboxes sandboxes;
    private final Transitions transitions;
    private final Forks forks;
    private final Checkpoints checkpoints;
    private final Documents documents;

    StateRoutes(
            Sandboxes sandboxes, Transitions transitions, Forks forks, Checkpoints checkpoints, Documents documents) {
        this.sandboxes = sandboxes;
        this.transitions = transitions;
        this.forks = forks;
        this.checkpoints = checkpoints;
        this.documents = documents;
    }

    /** Clients connect as a matter of course, so it never takes a lost sandbox back to an older state. */
    void connect(Exchange exchange, SandboxId id) {
        Transitions.Attended attended = attend(Fields.of(exchange), id, sandbox -> {
            if (sandbox.state() == SandboxState.LOST) {
                throw new FirepitException(
                        ErrorCode.WRONG_STATE,
                        "sandbox %s was lost with its host; POST /sandboxes/%1$s/resume or `%s` starts it from its last stored checkpoint"
                                .formatted(id, Hint.command("resume " + id)));
            }
        });
        Wire.send(exchange, attended.resumed() ? 201 : 200, documents.connection(exchange, attended.sandbox()));
    }

    void resume(Exchange exchange, SandboxId id) {
        Fields body = Fields.of(exchange);
        Optional<Boolean> autoPause = body.flag("autoPause");
        Transitions.Attended attended = attend(body, id, sandbox -> {
            if (sandbox.state() == SandboxState.RUNNING) {
                throw new FirepitException(ErrorCode.WRONG_STATE, "sandbox %s is already running".formatted(id));
            }
            if (autoPause.isPresent() && autoPause.get() != sandbox.policy().suspendsOnExpiry()) {
                throw body.invalid("autoPause", "Firepit doesn't support changing it here; leave it out");
            }
        });
        Wire.send(exchange, 201, documents.connection(exchange, attended.sandbox()));
    }

    void refresh(Exchange exchange, SandboxId id) {
        Duration time = SandboxRoutes.timeout(Fields.of(exchange), "duration");
        sandboxes.update(id, new SandboxUpdate().extendTtl(time).require(sandbox -> {
                    if (sandbox.state() != SandboxState.RUNNING) {
                        throw new FirepitException(
                                ErrorCode.SANDBOX_NOT_FOUND, "sandbox %s isn't running".formatted(id));
                    }
                }));
        Wire.sendNothing(exchange);
    }

    private Transitions.Attended attend(Fields body, SandboxId id, Consumer<Sandbox> check) {
        Duration timeout = SandboxRoutes.timeout(body, "timeout");
        boolean fromDisk = !body.flag("memory").orElse(true);
        body.refuseTheRest();
        return transitions.attend(id, timeout, fromDisk, check);
    }

    void pause(Exchange exchange, SandboxId id) {
        Fields body = Fields.of(exchange);
        boolean keepMemory = body.flag("memory").orElse(true);
        if (body.flag("requireHealthyGuest").orElse(false)) {
            try (Access access = sandboxes.open(id, false)) {
                access.guest().stats();
            }
        }
        body.refuseTheRest();
        transitions.suspend(id, keepMemory);
        Wire.sendNothing(exchange);
    }

    void fork(Exchange exchange, SandboxId id) {
        Fields body = Fields.of(exchange);
        int count = body.number("count").orElse(1);
        Duration timeout = SandboxRoutes.timeout(body, "timeout");
        body.refuseTheRest();
        Stream<JsonNode> children = forks.fork(id, count, Map.of(), timeout).stream()
                .map(child -> Wire.object().set("sandbox", documents.connection(exchange, child)));
        Wire.send(exchange, 201, Wire.array(children));
    }

    void snapshot(Exchange exchange, SandboxId id) {
        Fields body = Fields.of(exchange);
        String name = body.text("name").map(SandboxRoutes::untagged).orElse(null);
        Checkpoint.Kind kind = body.flag("memory").orElse(true) ? Checkpoint.Kind.FULL : Checkpoint.Kind.DISK;
        body.refuseTheRest();
        Wire.send(exchange, 201, document(checkpoints.take(id, kind, name, Map.of())));
    }

    void listSnapshots(Exchange exchange) {
        var filter = new Checkpoints.Filter(
                Wire.query(exchange.request(), "sandboxID"),
                Optional.empty(),
                Wire.query(exchange.request(), "name").map(SandboxRoutes::untagged),
                Map.of());
        Page<Checkpoint> page = checkpoints.list(
                exchange.tenant(), filter, Wire.query(exchange.request(), "nextToken"), Wire.limit(exchange.request()));
        Wire.sendPage(exchange, page.items().stream().map(StateRoutes::document), page.next());
    }

    void deleteSnapshot(Exchange exchange, String idOrName) {
        String name = SandboxRoutes.untagged(idOrName);
        var named = new Checkpoints.Filter(Optional.empty(), Optional.empty(), Optional.of(name), Map.of());
        // Deleting the newest would quietly give its name back to an older state, and the others may be wanted.
        if (checkpoints.list(exchange.tenant(), named, Optional.empty(), 1).next() != null) {
            throw new FirepitException(
                    ErrorCode.NAME_TAKEN, "several snapshots are named '%s'; delete them by id".formatted(name));
        }
        checkpoints.delete(
                exchange.tenant(), checkpoints.resolve(exchange.tenant(), name).orElse(name));
        Wire.sendNothing(exchange);
    }

    private static ObjectNode document(Checkpoint checkpoint) {
        return Wire.object()
                .put("snapshotID", checkpoint.id())
                .set("names", Wire.tree(Stream.ofNullable(checkpoint.name()).toList()));
    }
}
