package dev.firepit.egress.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.DescribedEvent;
import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.telemetry.Cause;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** Events as E2B lists them, and as it sends and signs them. */
public final class E2bEvents {
    private static final String PREFIX = "sandbox.lifecycle.";

    /** One of E2B's types of event, with its older label and the kinds that it stands for. */
    private record EventType(String name, String label, List<String> kinds) {}

    private static final List<EventType> TYPES = List.of(
            new EventType(PREFIX + "created", "create", List.of("created")),
            new EventType(PREFIX + "updated", "update", List.of("updated", "resized", "rolled_back")),
            new EventType(PREFIX + "paused", "pause", List.of("paused", "suspended", "stopped", "failed", "lost")),
            new EventType(PREFIX + "resumed", "resume", List.of("running")),
            new EventType(PREFIX + "checkpointed", "checkpoint", List.of("checkpointed")),
            new EventType(PREFIX + "killed", "kill", List.of("deleted")));

    private E2bEvents() {}

    /** The kinds of event that these types stand for. An empty list stands for all types. */
    public static List<String> kindsOf(String field, List<String> types) {
        List<EventType> wanted = types.isEmpty()
                ? TYPES
                : types.stream().distinct().map(name -> named(field, name)).toList();
        return wanted.stream().flatMap(type -> type.kinds.stream()).toList();
    }

    public static List<String> typesOf(List<String> kinds) {
        return kinds.stream()
                .flatMap(kind -> typeOf(kind).stream())
                .map(EventType::name)
                .distinct()
                .toList();
    }

    private static EventType named(String field, String name) {
        return TYPES.stream()
                .filter(type -> type.name.equals(name))
                .findFirst()
                .orElseThrow(() -> FirepitException.invalid(
                        field,
                        "'%.64s' is no type of event; give any of %s"
                                .formatted(
                                        name,
                                        TYPES.stream().map(EventType::name).collect(joining(", ")))));
    }

    private static Optional<EventType> typeOf(String kind) {
        return TYPES.stream().filter(type -> type.kinds.contains(kind)).findFirst();
    }

    public static String teamId(TenantId tenant) {
        return uuidOf("team " + tenant.value());
    }

    /** The event as E2B's routes list it. */
    public static ObjectNode document(TenantId tenant, DescribedEvent described) {
        EventTable.Row event = described.event();
        Optional<EventType> type = typeOf(event.kind());
        ObjectNode json = StoredJson.MAPPER
                .createObjectNode()
                .put("id", uuidOf(tenant.value() + " " + event.number() + " " + event.time()))
                .put("version", "v2")
                .put("type", type.map(EventType::name).orElse(event.kind()))
                .put("timestamp", event.time().toString())
                .put("eventCategory", "lifecycle")
                .put("eventLabel", type.map(EventType::label).orElse(event.kind()))
                .put("sandboxId", event.sandbox())
                .put("sandboxExecutionId", "")
                .put("sandboxTemplateId", requireNonNullElse(described.template(), ""))
                .put("sandboxBuildId", "")
                .put("sandboxTeamId", teamId(tenant));
        ObjectNode data = json.putObject("eventData");
        data.set("sandbox_metadata", StoredJson.MAPPER.valueToTree(described.labels()));
        data.put("set_timeout", event.kind().equals("updated") ? event.details().get("expiresAt") : null);
        data.put("kill_reason", event.kind().equals("deleted") ? killReason(event) : null);
        data.removeNulls();
        return json;
    }

    private static String killReason(EventTable.Row event) {
        Cause cause = event.cause();
        return switch (cause == null ? "" : cause.type()) {
            case "request" -> "request";
            case "expiry" -> "timeout";
            default -> "unknown";
        };
    }

    /** A webhook's body has the fields of {@link #document}, in snake case. */
    static String body(TenantId tenant, DescribedEvent event) {
        var snakeCase = new PropertyNamingStrategies.SnakeCaseStrategy();
        ObjectNode body = StoredJson.MAPPER.createObjectNode();
        document(tenant, event).forEachEntry((name, value) -> body.set(snakeCase.translate(name), value));
        return body.toString();
    }

    /** E2B's signature is a plain hash of the secret and the body, and not an HMAC. */
    static Map<String, String> headers(String webhook, String body, String secret) {
        byte[] digest = HexFormat.of().parseHex(HostFiles.sha256((secret + body).getBytes(UTF_8)));
        return Map.of(
                "e2b-webhook-id",
                webhook,
                "e2b-delivery-id",
                UUID.randomUUID().toString(),
                "e2b-signature-version",
                "v1",
                "e2b-signature",
                Base64.getEncoder().withoutPadding().encodeToString(digest));
    }

    private static String uuidOf(String name) {
        return UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).toString();
    }
}
