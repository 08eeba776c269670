package dev.firepit.e2b;

import dev.firepit.catalog.Page;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.egress.PolicyChange;
import dev.firepit.egress.PolicyEditor;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.peer.Forwarding;
import dev.firepit.sandbox.Checkpoints;
import dev.firepit.sandbox.Limits;
import dev.firepit.sandbox.Networks;
import dev.firepit.sandbox.Policy;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.SandboxUpdate;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.template.Reference;
import dev.firepit.template.Templates;
import dev.firepit.web.Exchange;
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

    private final Sandboxes sandboxes;
    private final Checkpoints checkpoints;
    private final Networks networks;
    private final Documents documents;
    private final Templates templates;
    private final Forwarding forwarding;

    SandboxRoutes(
            Sandboxes sandboxes,
            Checkpoints checkpoints,
            Networks networks,
            Documents documents,
            Templates templates,
            Forwarding forwarding) {
        this.forwarding = forwarding;
        this.templates = templates;
        this.sandboxes = sandboxes;
        this.checkpoints = checkpoints;
        this.networks = networks;
        this.documents = documents;
    }

    /** E2B takes 0 to mean at once. */
    static Duration timeout(Fields body, String name) {
        int seconds = body.number(name).orElse(DEFAULT_SECONDS);
        if (seconds < 0 || seconds > Limits.LONGEST_TTL.toSeconds()) {
            throw body.invalid(name, "must be from 0 to %d seconds".formatted(Limits.LONGEST_TTL.toSeconds()));
        }
        return seconds == 0 ? Duration.ofMillis(1) : Duration.ofSeconds(seconds);
    }

    /** Without the tag that E2B's names may end in. */
    static String untagged(String template) {
        return template.replaceFirst(":(default|latest)$", "");
    }

    void create(Exchange exchange) {
        Fields body = Fields.of(exchange);
        if (body.has("mcp")) {
            throw body.invalid("mcp", "Failed to start MCP gateway: Firepit doesn't support it; leave it out");
        }
        String given = BuildIds.inReference(body.text("templateID").orElse(Templates.BASE));
        String template = isTemplate(exchange, given) ? given : untagged(given);
        Optional<String> checkpoint =
                isTemplate(exchange, template) ? Optional.empty() : checkpoints.resolve(exchange.tenant(), template);
        Duration timeout = timeout(body, "timeout");
        Fields network = body.object("network");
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
                NetworkOptions.policy(network, body.flag("allow_internet_access")),
                NetworkOptions.ingress(network),
                timeout);
        network.refuseTheRest();
        body.refuseTheRest();
        if (forwarding.toPlacement(exchange, request)) {
            return;
        }
        Wire.send(
                exchange,
                201,
                documents.connection(
                        exchange,
                        sandboxes.create(
                                exchange.tenant(),
                                request,
                                Optional.ofNullable(exchange.request().getHeader("Idempotency-Key")))));
    }

    private boolean isTemplate(Exchange exchange, String text) {
        return Reference.tryParse(exchange.tenant(), text)
                .flatMap(templates::find)
                .isPresent();
    }

    private static Policy policy(Fields body, Duration timeout) {
        boolean pauses = body.flag("autoPause").orElse(false);
        boolean keepsMemory = body.flag("autoPauseMemory").orElse(true);
        boolean wakes = body.object("autoResume").flag("enabled").orElse(false);
        if (wakes && pauses && !keepsMemory) {
            throw body.invalid("autoResume", "needs the memory; leave out autoPauseMemory");
        }
        String suspend = keepsMemory ? Policy.SUSPEND : Policy.SUSPEND_DISK;
        return new Policy(null, null, wakes, null, null, pauses ? suspend : null, (int)
                Math.max(DEFAULT_SECONDS, timeout.toSeconds()));
    }

    void get(Exchange exchange, SandboxId id) {
        Wire.send(exchange, 200, documents.detail(exchange, sandboxes.get(id)));
    }

    void kill(Exchange exchange, SandboxId id) {
        sandboxes.delete(id);
        Wire.sendNothing(exchange);
    }

    void setTimeout(Exchange exchange, SandboxId id) {
        Fields body = Fields.of(exchange);
        Duration timeout = timeout(body, "timeout");
        body.refuseTheRest();
        sandboxes.update(id, new SandboxUpdate().ttl(timeout).require(sandbox -> {
                    if (sandbox.state() == SandboxState.SUSPENDED || sandbox.state() == SandboxState.LOST) {
                        // A paused sandbox never expires, and a time would have it deleted.
                        throw new FirepitException(
                                ErrorCode.SANDBOX_NOT_FOUND, "sandbox %s is paused; connect to it first".formatted(id));
                    }
                }));
        Wire.sendNothing(exchange);
    }

    void setNetwork(Exchange exchange, SandboxId id) {
        Fields body = Fields.of(exchange);
        NetworkPolicy policy = NetworkOptions.policy(body, body.flag("allow_internet_access"));
        body.refuseTheRest();
        networks.change(id, new PolicyChange.ReplaceHosts(policy), PolicyEditor.ANY_VERSION);
        Wire.sendNothing(exchange);
    }

    void list(Exchange exchange, String defaultStates) {
        HttpServerRequest request = exchange.request();
        List<String> asked = Wire.queries(request, "state");
        var filter = new Sandboxes.Filter(
                Wire.query(request, "metadata").map(SandboxRoutes::metadata).orElse(Map.of()),
                states(asked.isEmpty() ? defaultStates : String.join(",", asked)),
                Wire.query(request, "template").map(SandboxRoutes::untagged),
                Optional.empty(),
                Wire.query(request, "startedAfter").map(SandboxRoutes::time),
                !Wire.query(request, "order").orElse("desc").equals("asc"));
        Page<Sandbox> page =
                sandboxes.list(exchange.tenant(), filter, Wire.query(request, "nextToken"), Wire.limit(request));
        Wire.sendPage(exchange, page.items().stream().map(Documents::listed), page.next());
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
                    .map(part -> Wire.decode("metadata", Wire.decode("metadata", part)))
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
