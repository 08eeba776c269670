package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.core.CurrentCaller;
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
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jboss.resteasy.reactive.RestResponse;
import org.jspecify.annotations.Nullable;

/**
 * E2B's routes that connect to, pause, fork and snapshot a sandbox. Its pause is a suspend, and its snapshot a
 * checkpoint.
 */
@Path("/sandboxes")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bLifecycleResource {
    private final SandboxService sandboxes;
    private final LifecycleService lifecycle;
    private final ForkService forks;
    private final CheckpointService checkpoints;
    private final SandboxDocuments documents;
    private final CurrentCaller caller;

    E2bLifecycleResource(
            SandboxService sandboxes,
            LifecycleService lifecycle,
            ForkService forks,
            CheckpointService checkpoints,
            SandboxDocuments documents,
            CurrentCaller caller) {
        this.caller = caller;
        this.sandboxes = sandboxes;
        this.lifecycle = lifecycle;
        this.forks = forks;
        this.checkpoints = checkpoints;
        this.documents = documents;
    }

    @RegisterForReflection
    public record Connect(
            @Nullable Integer timeout, @Nullable Boolean memory) implements E2bRequest {}

    @RegisterForReflection
    public record Resume(
            @Nullable Boolean autoPause,
            @Nullable Integer timeout,
            @Nullable Boolean memory) implements E2bRequest {}

    @RegisterForReflection
    public record Refresh(@Nullable Integer duration) implements E2bRequest {
        @Override
        public boolean ignoresUnknownFields() {
            return true;
        }
    }

    @RegisterForReflection
    public record Pause(@Nullable Boolean memory, @Nullable Boolean requireHealthyGuest) implements E2bRequest {}

    @RegisterForReflection
    public record Fork(@Nullable Integer count, @Nullable Integer timeout) implements E2bRequest {}

    @RegisterForReflection
    public record Child(SandboxDocuments.Connection sandbox) {}

    @RegisterForReflection
    public record NewSnapshot(
            @Nullable String name, @Nullable Boolean memory) implements E2bRequest {}

    /** Clients connect routinely, so it never takes a lost sandbox back to an older state. */
    @POST
    @Path("{id}/connect")
    @E2bOperation("(?:/v2)?" + E2bOperation.SANDBOX + "/connect")
    public RestResponse<SandboxDocuments.Connection> connect(@PathParam("id") String id, Connect body) {
        LifecycleService.EnsureRunningResult attended = ensureRunning(id, body.timeout, body.memory, sandbox -> {
            if (sandbox.state() == SandboxState.LOST) {
                throw new FirepitException(
                        ErrorCode.WRONG_STATE,
                        "sandbox %s was lost with its host; POST /sandboxes/%1$s/resume or `%s` starts it from its last stored checkpoint"
                                .formatted(id, Hint.command("resume " + id)));
            }
        });
        return RestResponse.status(
                attended.resumed() ? RestResponse.Status.CREATED : RestResponse.Status.OK,
                documents.connection(caller.exchange(), attended.sandbox()));
    }

    @POST
    @Path("{id}/resume")
    @ResponseStatus(201)
    @E2bOperation(E2bOperation.SANDBOX + "/resume")
    public SandboxDocuments.Connection resume(@PathParam("id") String id, Resume body) {
        Optional<Boolean> autoPause = Optional.ofNullable(body.autoPause);
        LifecycleService.EnsureRunningResult attended = ensureRunning(id, body.timeout, body.memory, sandbox -> {
            if (sandbox.state() == SandboxState.RUNNING) {
                throw new FirepitException(ErrorCode.WRONG_STATE, "sandbox %s is already running".formatted(id));
            }
            if (autoPause.isPresent() && autoPause.get() != sandbox.policy().suspendsOnExpiry()) {
                throw FirepitException.invalid("autoPause", "Firepit doesn't support changing it here; leave it out");
            }
        });
        return documents.connection(caller.exchange(), attended.sandbox());
    }

    @POST
    @Path("{id}/refreshes")
    @E2bOperation(E2bOperation.SANDBOX + "/refreshes")
    public void refresh(@PathParam("id") String id, Refresh body) {
        Duration time = E2bSandboxResource.timeout("duration", body.duration);
        sandboxes.update(sandbox(id), new SandboxUpdate().extendTtl(time).require(sandbox -> {
                    if (sandbox.state() != SandboxState.RUNNING) {
                        throw new FirepitException(
                                ErrorCode.SANDBOX_NOT_FOUND, "sandbox %s isn't running".formatted(id));
                    }
                }));
    }

    private LifecycleService.EnsureRunningResult ensureRunning(
            String id, @Nullable Integer seconds, @Nullable Boolean memory, Consumer<Sandbox> check) {
        Duration timeout = E2bSandboxResource.timeout("timeout", seconds);
        return lifecycle.ensureRunning(sandbox(id), timeout, !requireNonNullElse(memory, true), check);
    }

    @POST
    @Path("{id}/pause")
    @E2bOperation(E2bOperation.SANDBOX + "/pause")
    public void pause(@PathParam("id") String id, Pause body) {
        if (requireNonNullElse(body.requireHealthyGuest, false)) {
            try (SandboxAccess access = sandboxes.open(sandbox(id), false)) {
                access.guest().stats();
            }
        }
        lifecycle.suspend(sandbox(id), requireNonNullElse(body.memory, true));
    }

    @POST
    @Path("{id}/fork")
    @ResponseStatus(201)
    @E2bOperation(E2bOperation.SANDBOX + "/fork")
    public List<Child> fork(@PathParam("id") String id, Fork body) {
        Duration timeout = E2bSandboxResource.timeout("timeout", body.timeout);
        return forks.fork(sandbox(id), requireNonNullElse(body.count, 1), Map.of(), timeout).stream()
                .map(child -> new Child(documents.connection(caller.exchange(), child)))
                .toList();
    }

    @POST
    @Path("{id}/snapshots")
    @ResponseStatus(201)
    @E2bOperation(E2bOperation.SANDBOX + "/snapshots")
    public E2bSnapshotResource.SnapshotInfo snapshot(@PathParam("id") String id, NewSnapshot body) {
        String name = body.name == null ? null : E2bSandboxResource.untagged(body.name);
        Checkpoint.Kind kind = requireNonNullElse(body.memory, true) ? Checkpoint.Kind.FULL : Checkpoint.Kind.DISK;
        return E2bSnapshotResource.SnapshotInfo.of(checkpoints.take(sandbox(id), kind, name, Map.of()));
    }

    private SandboxId sandbox(String id) {
        return new SandboxId(caller.tenant(), id);
    }
}
