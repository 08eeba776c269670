package dev.firepit.http.e2b.control;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.PolicyChange;
import dev.firepit.egress.policy.PolicyEditor;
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
import dev.firepit.sandbox.lifecycle.NetworkService;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Creating, finding, changing and killing sandboxes. */
@Singleton
final class SandboxRoutes {
    static final int DEFAULT_SECONDS = 300;

    private final SandboxService sandboxes;
    private final CheckpointService checkpoints;
    private final NetworkService networks;
    private final SandboxDocuments documents;
    private final TemplateService templates;
    private final RequestForwarder forwarder;

    SandboxRoutes(
            SandboxService sandboxes,
            CheckpointService checkpoints,
            NetworkService networks,
            SandboxDocuments documents,
            TemplateService templates,
            RequestForwarder forwarder) {
        this.forwarder = forwarder;
        this.templates = templates;
        this.sandboxes = sandboxes;
        this.checkpoints = checkpoints;
        this.networks = networks;
        this.documents = documents;
    }

    /** E2B takes 0 to mean at once. */
    static Duration timeout(E2bFields body, String name) {
        int seconds = body.number(name).orElse(DEFAULT_SECONDS);
        if (seconds < 0 || seconds > RequestLimits.LONGEST_TTL.toSeconds()) {
            throw body.invalid(name, "must be from 0 to %d seconds".formatted(RequestLimits.LONGEST_TTL.toSeconds()));
        }
        return seconds == 0 ? Duration.ofMillis(1) : Duration.ofSeconds(seconds);
    }

    /** Without the tag that E2B's names may end in. */
    static String untagged(String template) {
        return template.replaceFirst(":(default|latest)$", "");
    }

    void create(HttpExchange exchange) {
        E2bFields body = E2bFields.of(exchange);
        if (body.has("mcp")) {
            throw body.invalid("mcp", "Failed to start MCP gateway: Firepit doesn't support it; leave it out");
        }
        String given = BuildIds.inReference(body.text("templateID").orElse(TemplateService.BASE));
        String template = isTemplate(exchange, given) ? given : untagged(given);
        Optional<String> checkpoint =
                isTemplate(exchange, template) ? Optional.empty() : checkpoints.resolve(exchange.tenant(), template);
        Duration timeout = timeout(body, "timeout");
        E2bFields network = body.object("network");
        // Every sandbox is secured, and clients use the token that they are given.
        var _ = body.flag("secure");
        var request = new SandboxRequest(
                checkpoint.isPresent() ? null : template,
                checkpoint.orElse(null),
                false,
                body.number("cpuCount").orElse(null),
                body.number("memoryMB").orElse(null),
                null,
                body.map("envVars"),
                body.map("metadata"),
                policy(body, timeout),
                NetworkTranslator.policy(network, body.flag("allow_internet_access")),
                NetworkTranslator.ingress(network),
                timeout);
        network.refuseTheRest();
        body.refuseTheRest();
        forwarder.placeCreate(exchange, request);
        E2bJson.send(
                exchange,
                201,
                documents.connection(
                        exchange,
                        sandboxes.create(
                                exchange.tenant(),
                                request,
                                Optional.ofNullable(exchange.request().getHeader("Idempotency-Key")))));
    }

    private boolean isTemplate(HttpExchange exchange, String text) {
        return TemplateReference.tryParse(exchange.tenant(), text)
                .flatMap(templates::find)
                .isPresent();
    }

    private static LifecyclePolicy policy(E2bFields body, Duration timeout) {
        boolean pauses = body.flag("autoPause").orElse(false);
        boolean keepsMemory = body.flag("autoPauseMemory").orElse(true);
        boolean wakes = body.object("autoResume").flag("enabled").orElse(false);
        if (wakes && pauses && !keepsMemory) {
            throw body.invalid("autoResume", "needs the memory; leave out autoPauseMemory");
        }
        String suspend = keepsMemory ? LifecyclePolicy.SUSPEND : LifecyclePolicy.SUSPEND_DISK;
        return new LifecyclePolicy(null, null, wakes, null, null, pauses ? suspend : null, (int)
                Math.max(DEFAULT_SECONDS, timeout.toSeconds()));
    }

    void get(HttpExchange exchange, SandboxId id) {
        E2bJson.send(exchange, 200, documents.detail(exchange, sandboxes.get(id)));
    }

    void kill(HttpExchange exchange, SandboxId id) {
        sandboxes.delete(id);
        E2bJson.sendNothing(exchange);
    }

    void setTimeout(HttpExchange exchange, SandboxId id) {
        E2bFields body = E2bFields.of(exchange);
        Duration timeout = timeout(body, "timeout");
        body.refuseTheRest();
        sandboxes.update(id, new SandboxUpdate().ttl(timeout).require(sandbox -> {
                    if (sandbox.state() == SandboxState.SUSPENDED || sandbox.state() == SandboxState.LOST) {
                        // A paused sandbox never expires, and a time would have it deleted.
                        throw new FirepitException(
                                ErrorCode.SANDBOX_NOT_FOUND, "sandbox %s is paused; connect to it first".formatted(id));
                    }
                }));
        E2bJson.sendNothing(exchange);
    }

    void setNetwork(HttpExchange exchange, SandboxId id) {
        E2bFields body = E2bFields.of(exchange);
        NetworkPolicy policy = NetworkTranslator.policy(body, body.flag("allow_internet_access"));
        body.refuseTheRest();
        networks.change(id, new PolicyChange.ReplaceHosts(policy), PolicyEditor.ANY_VERSION);
        E2bJson.sendNothing(exchange);
    }

    void list(HttpExchange exchange, String defaultStates) {
        HttpServerRequest request = exchange.request();
        List<String> asked = E2bJson.queries(request, "state");
        var filter = new SandboxService.Filter(
                E2bJson.query(request, "metadata").map(SandboxRoutes::metadata).orElse(Map.of()),
                states(asked.isEmpty() ? defaultStates : String.join(",", asked)),
                E2bJson.query(request, "template").map(SandboxRoutes::untagged),
                Optional.empty(),
                E2bJson.query(request, "startedAfter").map(SandboxRoutes::time),
                !E2bJson.query(request, "order").orElse("desc").equals("asc"));
        Page<Sandbox> page =
                sandboxes.list(exchange.tenant(), filter, E2bJson.query(request, "nextToken"), E2bJson.limit(request));
        E2bJson.sendPage(exchange, page.items().stream().map(SandboxDocuments::listed), page.next());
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

    /** A query within the query, whose names and values the clients have escaped once more. */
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
