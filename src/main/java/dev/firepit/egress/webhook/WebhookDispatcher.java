package dev.firepit.egress.webhook;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.sandbox.DeliveryTable;
import dev.firepit.base.catalog.sandbox.DeliveryTable.Attempt;
import dev.firepit.base.catalog.sandbox.DeliveryTable.Claim;
import dev.firepit.base.catalog.sandbox.WebhookTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.settings.WebhookSettings;
import dev.firepit.base.telemetry.Meters;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * Claims the deliveries that are due, and sends each on a virtual thread. Every webhook has its own allowance of open
 * requests, so a slow receiver delays only its own events.
 */
@Singleton
public final class WebhookDispatcher {
    private static final int MAX_OPEN_PER_WEBHOOK = 8;

    /** Any write may have queued a delivery. The writes within this time share one look at the outbox. */
    private static final Duration AFTER_WRITE = Duration.ofMillis(50);

    /** How often to look for deliveries that a dead host or a failed write left behind, while any is due. */
    private static final Duration RECHECK = Duration.ofSeconds(5);

    /** A claim outlasts its request by this much, for the commit and for differences between hosts' clocks. */
    private static final Duration CLAIM_MARGIN = Duration.ofSeconds(30);

    private static final int STOP_WAIT_SECONDS = 2;
    private static final int GONE = 410;

    private final Catalog catalog;
    private final ChangeNotifier changes;
    private final WebhookTable webhooks;
    private final DeliveryTable deliveries;
    private final WebhookSender sender;
    private final Meters meters;
    private final Clock clock;
    private final RetrySchedule schedule;
    private final DeliveryTable.Kept kept;
    private final Duration claimTime;

    private final Trigger trigger = new Trigger();
    private final ExecutorService senders = Executors.newVirtualThreadPerTaskExecutor();
    private final Map<String, Integer> openByWebhook = new ConcurrentHashMap<>();
    private volatile boolean anyWebhooks;

    /** Only the job's own thread uses it. */
    private boolean releasedOldClaims;

    WebhookDispatcher(
            Settings settings,
            Catalog catalog,
            ChangeNotifier changes,
            WebhookTable webhooks,
            DeliveryTable deliveries,
            WebhookSender sender,
            Meters meters,
            Clock clock) {
        this.catalog = catalog;
        this.changes = changes;
        this.webhooks = webhooks;
        this.deliveries = deliveries;
        this.sender = sender;
        this.meters = meters;
        this.clock = clock;
        WebhookSettings own = settings.webhooks();
        schedule = new RetrySchedule(own.attempts(), own.firstRetry());
        kept = new DeliveryTable.Kept(settings.retention().eventsKept(), own.backlog());
        claimTime = own.timeout().plus(CLAIM_MARGIN);
    }

    /** Starts to watch the catalog, and returns the trigger that is due when {@link #dispatch} must be called. */
    public Trigger watch() {
        changes.subscribe(ChangeNotifier.Topic.WEBHOOKS, () -> {
            anyWebhooks = webhooks.any();
            trigger.fireWithin(Duration.ZERO);
        });
        catalog.afterEachWrite(() -> {
            if (anyWebhooks) {
                trigger.fireWithin(AFTER_WRITE);
            }
        });
        return trigger;
    }

    public void dispatch() {
        if (!anyWebhooks) {
            return;
        }
        if (!releasedOldClaims) {
            deliveries.releaseOwnClaims();
            releasedOldClaims = true;
        }
        Instant now = clock.instant();
        List<WebhookTable.Row> due = webhooks.withDeliveriesDue(now);
        due.forEach(this::startDue);
        deliveries.firstDueAfter(now).ifPresent(time -> trigger.fireWithin(Duration.between(clock.instant(), time)));
        // With nothing due, a host needn't watch the others. The one that marks a dead host as lost writes, and so
        // looks.
        if (!due.isEmpty()) {
            trigger.fireWithin(RECHECK);
        }
    }

    private void startDue(WebhookTable.Row webhook) {
        int room = MAX_OPEN_PER_WEBHOOK - openByWebhook.getOrDefault(webhook.id(), 0);
        if (room == 0) {
            return;
        }
        Instant now = clock.instant();
        for (Claim claim : deliveries.claim(webhook, now, now.plus(claimTime), room)) {
            openByWebhook.merge(webhook.id(), 1, Integer::sum);
            senders.execute(() -> {
                PeriodicJob.runAndLogFailure("delivering an event to webhook " + webhook.id(), () -> deliver(claim));
                openByWebhook.computeIfPresent(webhook.id(), (_, open) -> open == 1 ? null : open - 1);
                trigger.fireWithin(Duration.ZERO);
            });
        }
    }

    private void deliver(Claim claim) {
        WebhookTable.Row webhook = claim.webhook();
        WebhookSender.Sent sent = sender.send(webhook, claim.delivery().event());
        Attempt attempt = sent.attempt();
        meters.recordWebhookAttempt(attempt.failure() == null);
        Instant retryAt = attempt.failure() == null
                ? null
                : schedule.waitAfter(claim.delivery().attempts() + 1, sent.retryAfter())
                        .map(wait -> clock.instant().plus(wait))
                        .orElse(null);
        deliveries.finish(claim, attempt, retryAt, kept);
        if (Objects.equals(attempt.status(), GONE)) {
            // Standard Webhooks lets a receiver unsubscribe in this way.
            var _ = webhooks.update(
                    webhook.tenant(), webhook.id(), row -> row.url().equals(webhook.url()) ? row.disabled() : row);
        }
    }

    /** Gives open requests a moment to end, so that a restart seldom repeats one. The job must have stopped. */
    public void stop() {
        senders.shutdown();
        try {
            var _ = senders.awaitTermination(STOP_WAIT_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
