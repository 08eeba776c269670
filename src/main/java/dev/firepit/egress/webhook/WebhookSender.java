package dev.firepit.egress.webhook;

import dev.firepit.base.catalog.sandbox.DeliveryTable.Attempt;
import dev.firepit.base.catalog.sandbox.DescribedEvent;
import dev.firepit.base.catalog.sandbox.WebhookTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.settings.Settings;
import dev.firepit.tenant.OutboundHttp;
import jakarta.inject.Singleton;
import java.net.URI;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;

/** Signs one event and sends it to a webhook once. */
@Singleton
final class WebhookSender {
    /** An attempt, and the wait that its reply asked for, which may be zero. */
    record Sent(Attempt attempt, Duration retryAfter) {}

    private final OutboundHttp http;
    private final SigningSecrets secrets;
    private final Clock clock;
    private final Duration timeout;

    WebhookSender(Settings settings, OutboundHttp http, SigningSecrets secrets, Clock clock) {
        this.http = http;
        this.secrets = secrets;
        this.clock = clock;
        timeout = settings.webhooks().timeout();
    }

    /** Blocks until the receiver answers or its time is up. Every failure is part of the result. */
    Sent send(WebhookTable.Row webhook, DescribedEvent event) {
        Instant began = clock.instant();
        String failure;
        try {
            OutboundHttp.CallReply reply =
                    http.send(webhook.tenant(), call(webhook, event, began)).join();
            String retryAfter = reply.headers().getOrDefault("retry-after", "");
            return new Sent(
                    new Attempt(began, reply.status(), reply.status() / 100 == 2 ? null : refusal(reply.status())),
                    Duration.ofSeconds(retryAfter.matches("\\d{1,9}") ? Long.parseLong(retryAfter) : 0));
        } catch (CompletionException e) {
            failure = String.valueOf((e.getCause() == null ? e : e.getCause()).getMessage());
        } catch (RuntimeException e) {
            PeriodicJob.logFailure("signing an event for webhook " + webhook.id(), e);
            failure = "the server couldn't sign the event; its log says why";
        }
        return new Sent(new Attempt(began, null, failure), Duration.ZERO);
    }

    private OutboundHttp.Call call(WebhookTable.Row webhook, DescribedEvent event, Instant now) {
        boolean forE2b = WebhookFormat.of(webhook) == WebhookFormat.E2B;
        List<String> keys = secrets.open(webhook);
        String body = forE2b ? E2bEvents.body(webhook.tenant(), event) : StandardWebhooks.body(event);
        Map<String, String> headers = new HashMap<>(
                forE2b
                        ? E2bEvents.headers(webhook.id(), body, keys.getFirst())
                        : StandardWebhooks.headers(webhook.id(), event.event(), now, body, keys));
        headers.put("Content-Type", "application/json");
        return new OutboundHttp.Call("POST", URI.create(webhook.url()), headers, body, timeout, 0);
    }

    private static String refusal(int status) {
        return "the receiver answered " + status + (status / 100 == 3 ? ", and redirects aren't followed" : "");
    }
}
