package dev.firepit.egress.webhook;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.DeliveryTable;
import dev.firepit.base.catalog.sandbox.DescribedEvent;
import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.base.catalog.sandbox.WebhookTable;
import dev.firepit.base.catalog.sandbox.WebhookTable.Row;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.tenant.Caller;
import dev.firepit.tenant.OutboundHttp;
import dev.firepit.tenant.Scope;
import jakarta.inject.Singleton;
import java.net.URI;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Makes, changes and deletes a tenant's webhooks, and shows their deliveries. */
@Singleton
public final class WebhookService {
    private static final int MAX_PER_TENANT = 20;
    private static final int MAX_NAME_LENGTH = 128;
    private static final int MAX_SECRET_LENGTH = 1024;

    /** The fields that a caller sets. One that is null keeps its value, or for a new webhook gets its default. */
    public record Fields(
            @Nullable String name,
            @Nullable String url,
            @Nullable List<String> kinds,
            @Nullable Boolean enabled) {}

    /** A webhook with the secret that was just made for it, which can't be read again. */
    public record WithSecret(Row webhook, String secret) {}

    private final WebhookTable table;
    private final DeliveryTable deliveries;
    private final SigningSecrets secrets;
    private final WebhookSender sender;
    private final OutboundHttp http;
    private final Clock clock;
    private final Set<String> underTest = ConcurrentHashMap.newKeySet();

    WebhookService(
            WebhookTable table,
            DeliveryTable deliveries,
            SigningSecrets secrets,
            WebhookSender sender,
            OutboundHttp http,
            Clock clock) {
        this.table = table;
        this.deliveries = deliveries;
        this.secrets = secrets;
        this.sender = sender;
        this.http = http;
        this.clock = clock;
    }

    /** The webhook gets every event that is committed after this returns. */
    public WithSecret create(TenantId tenant, Fields fields) {
        String secret = StandardWebhooks.newSecret();
        return new WithSecret(insert(tenant, Ids.next(), WebhookFormat.STANDARD, fields, secret), secret);
    }

    /** E2B's clients choose the secret, and expect a UUID for an id. */
    public Row createForE2b(TenantId tenant, Fields fields, String secret) {
        return insert(tenant, UUID.randomUUID().toString(), WebhookFormat.E2B, fields, checkSecret(secret));
    }

    private Row insert(TenantId tenant, String id, WebhookFormat format, Fields fields, String secret) {
        if (fields.url == null) {
            throw FirepitException.invalid("url", "is missing; say where to send the events");
        }
        var defaults = new Row(
                tenant,
                id,
                null,
                "",
                format.wireName(),
                format.checkKinds(List.of()),
                true,
                secrets.seal(id, secret),
                clock.instant());
        Row row = apply(check(tenant, fields), defaults);
        table.insert(
                row,
                MAX_PER_TENANT,
                () -> new FirepitException(
                        ErrorCode.WRONG_STATE,
                        "a tenant may have %d webhooks; delete one first".formatted(MAX_PER_TENANT)));
        RequestContext.recordCreated(id);
        return row;
    }

    /** Pending deliveries go to the new URL. Disabling a webhook makes them fail. */
    public Row update(TenantId tenant, String id, Fields fields) {
        Fields checked = check(tenant, fields);
        return table.update(tenant, id, row -> apply(checked, row)).orElseThrow(WebhookService::notFound);
    }

    /** Like {@link #update}, and replaces the secret of a webhook in E2B's format at once. */
    public Row updateForE2b(TenantId tenant, String id, Fields fields, @Nullable String secret) {
        Fields checked = check(tenant, fields);
        Optional<WebhookTable.SealedSecrets> sealed =
                Optional.ofNullable(secret).map(given -> secrets.seal(id, checkSecret(given)));
        return table.update(tenant, id, row -> apply(checked, row).withSecrets(sealed.orElse(row.secrets())))
                .orElseThrow(WebhookService::notFound);
    }

    /** Makes a new secret. For a day, events are signed with the old one too. */
    public WithSecret rotate(TenantId tenant, String id) {
        if (WebhookFormat.of(get(tenant, id)) == WebhookFormat.E2B) {
            throw new FirepitException(
                    ErrorCode.WRONG_STATE,
                    "this webhook has E2B's format; send a new signatureSecret to E2B's route for it");
        }
        String secret = StandardWebhooks.newSecret();
        return table.update(tenant, id, row -> row.withSecrets(secrets.rotate(row, secret)))
                .map(row -> new WithSecret(row, secret))
                .orElseThrow(WebhookService::notFound);
    }

    public void delete(TenantId tenant, String id) {
        table.delete(tenant, id, WebhookService::notFound);
    }

    public Row get(TenantId tenant, String id) {
        return table.find(tenant, id).orElseThrow(WebhookService::notFound);
    }

    public List<Row> list(TenantId tenant) {
        return table.list(tenant);
    }

    public WebhookTable.Health health(Row webhook) {
        return table.health(webhook.id());
    }

    /** A URL's path or query often holds a token, so a key that may only read gets just the origin. */
    public static String urlFor(Caller caller, Row webhook) {
        URI url = URI.create(webhook.url());
        return caller.has(Scope.USE) ? webhook.url() : url.getScheme() + "://" + url.getRawAuthority();
    }

    /** The deliveries of the events before the one with this number, newest first. */
    public List<DeliveryTable.Row> deliveries(
            TenantId tenant, String id, Optional<String> state, long before, int limit) {
        if (limit < 1 || limit > Page.MAX_ITEMS) {
            throw FirepitException.invalid("limit", "must be from 1 to " + Page.MAX_ITEMS);
        }
        List<String> states = List.of(DeliveryTable.PENDING, DeliveryTable.DELIVERED, DeliveryTable.FAILED);
        if (state.isPresent() && !states.contains(state.get())) {
            throw FirepitException.invalid("state", "must be pending, delivered or failed");
        }
        return deliveries.before(get(tenant, id).id(), state, before, limit);
    }

    /** Gives every failed delivery a new series of attempts, and returns how many there were. */
    public int retryFailed(TenantId tenant, String id) {
        Row webhook = get(tenant, id);
        if (!webhook.enabled()) {
            throw new FirepitException(ErrorCode.WRONG_STATE, "the webhook is disabled; enable it first");
        }
        return deliveries.retryFailed(webhook);
    }

    /** Sends an event of the kind {@code test} once, and waits for the answer. Nothing is stored. */
    public DeliveryTable.Attempt test(TenantId tenant, String id) {
        Row webhook = get(tenant, id);
        var event =
                new EventTable.Row(0, clock.instant(), EventTable.NO_SANDBOX, "test", null, Map.of(), Cause.current());
        if (!underTest.add(webhook.id())) {
            throw new FirepitException(
                    ErrorCode.RATE_LIMITED,
                    "another test of this webhook is waiting for its answer; try again when it has ended");
        }
        try {
            return sender.send(webhook, new DescribedEvent(event, null, null, null))
                    .attempt();
        } finally {
            underTest.remove(webhook.id());
        }
    }

    private Fields check(TenantId tenant, Fields fields) {
        String name = fields.name;
        if (name != null
                && (name.isBlank()
                        || name.length() > MAX_NAME_LENGTH
                        || name.chars().anyMatch(Character::isISOControl))) {
            throw FirepitException.invalid("name", "must have 1 to %d printable characters".formatted(MAX_NAME_LENGTH));
        }
        String url = fields.url == null
                ? null
                : http.checkUrl(tenant, "url", fields.url).toString();
        return new Fields(name, url, fields.kinds, fields.enabled);
    }

    private static Row apply(Fields fields, Row row) {
        return new Row(
                row.tenant(),
                row.id(),
                fields.name != null ? fields.name : row.name(),
                requireNonNullElse(fields.url, row.url()),
                row.format(),
                fields.kinds != null ? WebhookFormat.of(row).checkKinds(fields.kinds) : row.kinds(),
                requireNonNullElse(fields.enabled, row.enabled()),
                row.secrets(),
                row.createdAt());
    }

    private static String checkSecret(String secret) {
        if (secret.isEmpty() || secret.length() > MAX_SECRET_LENGTH) {
            throw FirepitException.invalid(
                    "signatureSecret", "must have 1 to %d characters".formatted(MAX_SECRET_LENGTH));
        }
        return secret;
    }

    public static FirepitException notFound() {
        return new FirepitException(
                ErrorCode.WEBHOOK_NOT_FOUND,
                "there is no such webhook; `%s` lists them".formatted(Hint.command("webhook ls")));
    }
}
