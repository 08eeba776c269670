package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.PolicyChange;
import dev.firepit.egress.policy.PolicyEditor;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.http.peer.RequestForwarder;
import dev.firepit.sandbox.LifecyclePolicy;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.SandboxUpdate;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import dev.firepit.sandbox.lifecycle.FirstUsePreparer;
import dev.firepit.sandbox.lifecycle.NetworkService;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.volume.MountRequest;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.core.http.HttpServerRequest;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** E2B's routes that create, find, change and kill sandboxes. */
@Path("/sandboxes")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bSandboxResource {
    static final int DEFAULT_SECONDS = 300;

    private final SandboxService sandboxes;
    private final FirstUsePreparer firstUse;
    private final CheckpointService checkpoints;
    private final NetworkService networks;
    private final SandboxDocuments documents;
    private final TemplateService templates;
    private final RequestForwarder forwarder;
    private final CurrentCaller caller;
    private final boolean privatePorts;

    E2bSandboxResource(
            Settings settings,
            SandboxService sandboxes,
            FirstUsePreparer firstUse,
            CheckpointService checkpoints,
            NetworkService networks,
            SandboxDocuments documents,
            TemplateService templates,
            RequestForwarder forwarder,
            CurrentCaller caller) {
        privatePorts = settings.server().e2bPrivatePorts();
        this.caller = caller;
        this.forwarder = forwarder;
        this.templates = templates;
        this.sandboxes = sandboxes;
        this.firstUse = firstUse;
        this.checkpoints = checkpoints;
        this.networks = networks;
        this.documents = documents;
    }

    /**
     * {@code secure} is accepted and unused, because every sandbox is secured and clients use the token that they get.
     */
    @RegisterForReflection
    public record NewE2bSandbox(
            @Nullable JsonNode mcp,
            @Nullable String templateID,
            @Nullable Integer timeout,
            E2bFields network,
            @Nullable Boolean secure,
            @Nullable Integer cpuCount,
            @Nullable Integer memoryMB,
            @Nullable Map<String, String> envVars,
            @Nullable Map<String, String> metadata,
            @Nullable JsonNode volumeMounts,
            @Nullable Boolean autoPause,
            @Nullable Boolean autoPauseMemory,
            AutoResume autoResume,
            @Nullable Boolean allow_internet_access)
            implements E2bRequest {
        public NewE2bSandbox {
            if (mcp != null) {
                throw FirepitException.invalid(
                        "mcp", "Failed to start MCP gateway: Firepit doesn't support it; leave it out");
            }
        }
    }

    @RegisterForReflection
    public record AutoResume(@Nullable Boolean enabled) {}

    @RegisterForReflection
    public record NewTimeout(@Nullable Integer timeout) implements E2bRequest {}

    /** E2B takes 0 to mean at once. */
    static Duration timeout(String name, @Nullable Integer given) {
        int seconds = requireNonNullElse(given, DEFAULT_SECONDS);
        if (seconds < 0 || seconds > RequestLimits.MAX_TTL.toSeconds()) {
            throw FirepitException.invalid(
                    name, "must be from 0 to %d seconds".formatted(RequestLimits.MAX_TTL.toSeconds()));
        }
        return seconds == 0 ? Duration.ofMillis(1) : Duration.ofSeconds(seconds);
    }

    /** Removes the default tag that E2B's clients may add to a name. */
    static String untagged(String template) {
        return template.replaceFirst(":(default|latest)$", "");
    }

    @POST
    @ResponseStatus(201)
    @E2bOperation("(?:/v2)?/sandboxes")
    public SandboxDocuments.Connection create(NewE2bSandbox body) {
        HttpExchange exchange = caller.exchange();
        String given = BuildIds.inReference(requireNonNullElse(body.templateID, TemplateService.BASE));
        String template = isTemplate(exchange, given) ? given : untagged(given);
        Optional<String> checkpoint =
                isTemplate(exchange, template) ? Optional.empty() : checkpoints.resolve(exchange.tenant(), template);
        Duration timeout = timeout("timeout", body.timeout);
        var request = new SandboxRequest(
                null,
                checkpoint.isPresent() ? null : template,
                checkpoint.orElse(null),
                false,
                body.cpuCount,
                body.memoryMB,
                null,
                requireNonNullElse(body.envVars, Map.of()),
                requireNonNullElse(body.metadata, Map.of()),
                policy(body, timeout),
                NetworkTranslator.policy(body.network, Optional.ofNullable(body.allow_internet_access)),
                NetworkTranslator.ingress(body.network, privatePorts),
                timeout,
                E2bFields.objectsOf("volumeMounts", body.volumeMounts).stream()
                        .map(E2bSandboxResource::mount)
                        .toList());
        body.network.refuseUnreadFields();
        forwarder.placeCreate(exchange, request);
        firstUse.await(exchange.tenant(), request);
        Optional<String> key = Optional.ofNullable(exchange.request().getHeader("Idempotency-Key"));
        return documents.connection(exchange, sandboxes.create(exchange.tenant(), request, key));
    }

    private static MountRequest mount(E2bFields fields) {
        var mount =
                new MountRequest("volumeMounts.", fields.requiredText("name"), fields.requiredText("path"), "", false);
        fields.refuseUnreadFields();
        return mount;
    }

    private boolean isTemplate(HttpExchange exchange, String text) {
        return TemplateReference.tryParse(exchange.tenant(), text)
                .flatMap(templates::find)
                .isPresent();
    }

    private static LifecyclePolicy policy(NewE2bSandbox body, Duration timeout) {
        boolean pauses = requireNonNullElse(body.autoPause, false);
        boolean keepsMemory = requireNonNullElse(body.autoPauseMemory, true);
        boolean wakes = requireNonNullElse(body.autoResume.enabled, false);
        if (wakes && pauses && !keepsMemory) {
            throw FirepitException.invalid("autoResume", "needs the memory; leave out autoPauseMemory");
        }
        String suspend = keepsMemory ? LifecyclePolicy.SUSPEND : LifecyclePolicy.SUSPEND_DISK;
        return new LifecyclePolicy(null, null, wakes, null, null, pauses ? suspend : null, (int)
                Math.max(DEFAULT_SECONDS, timeout.toSeconds()));
    }

    @GET
    @Path("{id}")
    @E2bOperation(E2bOperation.SANDBOX)
    public SandboxDocuments.Detail get(@PathParam("id") String id) {
        return documents.detail(caller.exchange(), sandboxes.get(new SandboxId(caller.tenant(), id)));
    }

    @DELETE
    @Path("{id}")
    @E2bOperation(E2bOperation.SANDBOX)
    public void kill(@PathParam("id") String id) {
        sandboxes.delete(new SandboxId(caller.tenant(), id));
    }

    @POST
    @Path("{id}/timeout")
    @E2bOperation(E2bOperation.SANDBOX + "/timeout")
    public void setTimeout(@PathParam("id") String id, NewTimeout body) {
        Duration timeout = timeout("timeout", body.timeout);
        sandboxes.update(
                new SandboxId(caller.tenant(), id),
                new SandboxUpdate().ttl(timeout).require(sandbox -> {
                    if (sandbox.state() == SandboxState.SUSPENDED || sandbox.state() == SandboxState.LOST) {
                        // A paused sandbox never expires, and a time would have it deleted.
                        throw new FirepitException(
                                ErrorCode.SANDBOX_NOT_FOUND, "sandbox %s is paused; connect to it first".formatted(id));
                    }
                }));
    }

    /** The body is no record, because {@link NetworkTranslator} reads it, as it reads a create's network. */
    @PUT
    @Path("{id}/network")
    @E2bOperation(E2bOperation.SANDBOX + "/network")
    public void setNetwork(@PathParam("id") String id) {
        E2bFields body = E2bFields.of(caller.exchange());
        NetworkPolicy policy = NetworkTranslator.policy(body, body.flag("allow_internet_access"));
        body.refuseUnreadFields();
        networks.change(
                new SandboxId(caller.tenant(), id), new PolicyChange.ReplaceHosts(policy), PolicyEditor.ANY_VERSION);
    }

    @GET
    @E2bOperation("/sandboxes")
    public List<SandboxDocuments.Summary> listRunning() {
        return list("running");
    }

    List<SandboxDocuments.Summary> list(String defaultStates) {
        HttpExchange exchange = caller.exchange();
        HttpServerRequest request = exchange.request();
        List<String> asked = E2bJson.queries(request, "state");
        var filter = new SandboxService.Filter(
                E2bJson.query(request, "metadata")
                        .map(E2bSandboxResource::metadata)
                        .orElse(Map.of()),
                states(asked.isEmpty() ? defaultStates : String.join(",", asked)),
                E2bJson.query(request, "template").map(E2bSandboxResource::untagged),
                Optional.empty(),
                E2bJson.query(request, "startedAfter").map(E2bSandboxResource::time),
                !E2bJson.query(request, "order").orElse("desc").equals("asc"));
        Page<Sandbox> page =
                sandboxes.list(exchange.tenant(), filter, E2bJson.query(request, "nextToken"), E2bJson.limit(request));
        return E2bJson.page(exchange, documents.summaries(page.items()), page.next());
    }

    private static List<SandboxState> states(String names) {
        List<String> asked = List.of(names.split(",", -1));
        if (!List.of("running", "paused").containsAll(asked)) {
            throw FirepitException.invalid("state", "must be running, paused or both");
        }
        return Stream.of(SandboxState.values())
                .filter(state -> asked.contains(state == SandboxState.RUNNING ? "running" : "paused"))
                .toList();
    }

    /**
     * Parses the metadata filter, which is a query string inside the query, whose names and values the clients have
     * escaped once more.
     */
    private static Map<String, String> metadata(String query) {
        var labels = new HashMap<String, String>();
        for (String pair : query.split("&", -1)) {
            List<String> parts = Stream.of(pair.split("=", 2))
                    .map(part -> E2bJson.decode("metadata", E2bJson.decode("metadata", part)))
                    .toList();
            labels.put(parts.getFirst(), parts.size() == 2 ? parts.getLast() : "");
        }
        return labels;
    }

    private static Instant time(String text) {
        try {
            return OffsetDateTime.parse(text).toInstant();
        } catch (DateTimeParseException e) {
            throw FirepitException.invalid(
                    "startedAfter", "must be a time with its zone, such as 2030-01-31T12:00:00Z");
        }
    }
}
