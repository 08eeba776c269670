package dev.firepit.http.api.sandbox;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.network.PolicyETags;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.peer.RequestForwarder;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.SandboxUpdate;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.HeaderParam;
import jakarta.ws.rs.PATCH;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes that create, list, change and delete sandboxes. */
@Path("/api/v1/sandboxes")
@Tag(name = "Sandboxes")
@RunOnVirtualThread
@RegisterForReflection
public final class SandboxResource {
    static final String LABEL = "key=value; repeat it to require several.";

    /** A sandbox may move to another host just after its own was asked. */
    private static final int DELETE_ROUNDS = 3;

    private final SandboxService sandboxes;
    private final DocumentAssembler documents;
    private final CurrentCaller caller;
    private final RequestForwarder forwarder;
    private final PolicyETags versions;

    SandboxResource(
            SandboxService sandboxes,
            DocumentAssembler documents,
            CurrentCaller caller,
            RequestForwarder forwarder,
            PolicyETags versions) {
        this.versions = versions;
        this.forwarder = forwarder;
        this.sandboxes = sandboxes;
        this.documents = documents;
        this.caller = caller;
    }

    @RegisterForReflection
    public record SandboxPage(
            @Schema(required = true) List<SandboxDocument> items,

            @Schema(description = "The cursor of the next page, if there is one.") @Nullable
            String next) {}

    @RegisterForReflection
    public record DeletedSandboxes(@Schema(required = true) List<String> deleted) {}

    @POST
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @Operation(operationId = "createSandbox", summary = "Create a sandbox, ready for commands")
    public SandboxDocument create(
            @HeaderParam("Idempotency-Key")
                    @Parameter(description = "A repeat with this key gives the same sandbox.")
                    @Nullable
                    String key,
            @RequestBody(required = false) NewSandbox body) {
        SandboxRequest request = body.toRequest();
        forwarder.placeCreate(caller.exchange(), request);
        return documents.of(sandboxes.create(caller.tenant(), request, Optional.ofNullable(key)));
    }

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listSandboxes", summary = "List sandboxes, a page at a time")
    public SandboxPage list(
            @QueryParam("label") @Parameter(description = LABEL) List<String> labels,
            @QueryParam("state") @Nullable String state,
            @QueryParam("lineage") @Parameter(description = "Only this family.") @Nullable String lineage,
            @QueryParam("newestFirst") @DefaultValue("false") boolean newestFirst,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @Parameter(description = "The previous page's `next`.") @Nullable String cursor) {
        var page = sandboxes.list(
                caller.tenant(),
                new SandboxService.Filter(
                        labels(labels),
                        state == null ? List.of() : List.of(state(state)),
                        Optional.empty(),
                        caller.sandboxFilter(lineage),
                        Optional.empty(),
                        newestFirst),
                Optional.ofNullable(cursor),
                limit);
        return new SandboxPage(documents.ofSandboxes(page.items()), page.next());
    }

    @DELETE
    @Operation(operationId = "deleteSandboxes", summary = "Delete every sandbox that has these labels")
    public DeletedSandboxes deleteByLabels(
            @QueryParam("label") @Parameter(required = true, description = LABEL) List<String> labels) {
        var deleted = new TreeSet<String>();
        for (int round = 0; round < DELETE_ROUNDS; round++) {
            RequestForwarder.FanOut fanOut = forwarder.fanOut(caller.exchange());
            sandboxes
                    .deleteByLabels(caller.tenant(), labels(labels), fanOut::isHere)
                    .forEach(id -> deleted.add(id.value()));
            List<JsonNode> others = fanOut.askOtherHosts();
            if (others.isEmpty()) {
                break;
            }
            others.forEach(part -> part.path("deleted").forEach(id -> deleted.add(id.asText())));
        }
        return new DeletedSandboxes(List.copyOf(deleted));
    }

    @GET
    @Path("{id}")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getSandbox", summary = "Get a sandbox")
    public SandboxDocument get(@PathParam("id") String id) {
        return withVersion(sandboxes.get(caller.sandbox(id)));
    }

    @PATCH
    @Path("{id}")
    @Operation(
            operationId = "updateSandbox",
            summary = "Change a sandbox's name, labels, time to live, policy or ingress")
    public SandboxDocument update(@PathParam("id") String id, SandboxPatch patch) {
        SandboxUpdate update = patch.toUpdate().requireVersion(versions.precondition());
        return withVersion(sandboxes.update(caller.sandbox(id), update));
    }

    private SandboxDocument withVersion(Sandbox sandbox) {
        versions.setVersion(SandboxUpdate.version(sandbox));
        return documents.of(sandbox);
    }

    @DELETE
    @Path("{id}")
    @Operation(operationId = "deleteSandbox", summary = "Delete a sandbox, its disk and its automatic checkpoints")
    public void delete(@PathParam("id") String id) {
        sandboxes.delete(caller.sandbox(id));
    }

    public static Map<String, String> labels(List<String> pairs) {
        var labels = new HashMap<String, String>();
        for (String pair : pairs) {
            int equals = pair.indexOf('=');
            if (equals < 1) {
                throw FirepitException.invalid("label", "'%s' isn't a pair; write label=key=value".formatted(pair));
            }
            String key = pair.substring(0, equals);
            if (labels.put(key, pair.substring(equals + 1)) != null) {
                throw FirepitException.invalid("label", "names '%s' twice; give each key once".formatted(key));
            }
        }
        return labels;
    }

    private static SandboxState state(String name) {
        var states = List.of(SandboxState.values());
        return states.stream()
                .filter(state -> state.wireName().equals(name))
                .findFirst()
                .orElseThrow(() -> FirepitException.invalid(
                        "state",
                        "'%s' is no state; give one of %s"
                                .formatted(
                                        name,
                                        states.stream()
                                                .map(SandboxState::wireName)
                                                .collect(joining(", ")))));
    }
}
