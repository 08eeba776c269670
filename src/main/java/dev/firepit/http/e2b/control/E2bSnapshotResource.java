package dev.firepit.http.e2b.control;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Lists and deletes E2B's snapshots, which are checkpoints. */
@Path("/snapshots")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bSnapshotResource {
    private final CheckpointService checkpoints;
    private final CurrentCaller caller;

    E2bSnapshotResource(CheckpointService checkpoints, CurrentCaller caller) {
        this.checkpoints = checkpoints;
        this.caller = caller;
    }

    @RegisterForReflection
    public record SnapshotInfo(String snapshotID, List<String> names) {
        static SnapshotInfo of(Checkpoint checkpoint) {
            return new SnapshotInfo(
                    checkpoint.id(), Stream.ofNullable(checkpoint.name()).toList());
        }
    }

    @GET
    @E2bOperation("/snapshots")
    public List<SnapshotInfo> list() {
        HttpExchange exchange = caller.exchange();
        var filter = new CheckpointService.Filter(
                E2bJson.query(exchange.request(), "sandboxID"),
                Optional.empty(),
                E2bJson.query(exchange.request(), "name").map(E2bSandboxResource::untagged),
                Map.of());
        Page<Checkpoint> page = checkpoints.list(
                caller.tenant(),
                filter,
                E2bJson.query(exchange.request(), "nextToken"),
                E2bJson.limit(exchange.request()));
        return E2bJson.page(
                exchange, page.items().stream().map(SnapshotInfo::of).toList(), page.next());
    }

    /** Clients reach this through the route that deletes templates. */
    void delete(String idOrName) {
        String name = E2bSandboxResource.untagged(idOrName);
        var named = new CheckpointService.Filter(Optional.empty(), Optional.empty(), Optional.of(name), Map.of());
        // Deleting the newest would quietly give its name back to an older state, and the others may be wanted.
        if (checkpoints.list(caller.tenant(), named, Optional.empty(), 1).next() != null) {
            throw new FirepitException(
                    ErrorCode.NAME_TAKEN, "several snapshots are named '%s'; delete them by id".formatted(name));
        }
        checkpoints.delete(
                caller.tenant(), checkpoints.resolve(caller.tenant(), name).orElse(name));
    }
}
