package dev.firepit.egress.webhook;

import dev.firepit.base.catalog.sandbox.WebhookTable;
import dev.firepit.base.error.FirepitException;
import java.util.List;
import java.util.Locale;

/** The body and signature that a webhook's receiver expects. It depends on the API that made the webhook. */
public enum WebhookFormat {
    STANDARD,
    E2B;

    private static final List<String> ALL_KINDS = List.of(
            "created",
            "updated",
            "running",
            "paused",
            "suspended",
            "stopped",
            "failed",
            "lost",
            "checkpointed",
            "rolled_back",
            "resized",
            "out_of_memory",
            "start_failed",
            "approval_requested",
            "approval_allowed",
            "approval_denied",
            "approval_expired",
            "approval_withdrawn",
            "secret_renewal_failed",
            "secret_recovered",
            "deleted");

    public static WebhookFormat of(WebhookTable.Row webhook) {
        return E2B.wireName().equals(webhook.format()) ? E2B : STANDARD;
    }

    public String wireName() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Returns the kinds to store. A misspelt one is refused, since it would silently match nothing. */
    List<String> checkKinds(List<String> kinds) {
        List<String> known = this == E2B ? E2bEvents.kindsOf("events", List.of()) : ALL_KINDS;
        for (String kind : kinds) {
            if (!known.contains(kind)) {
                throw FirepitException.invalid(
                        "events",
                        "'%.64s' is no kind of event; give any of %s".formatted(kind, String.join(", ", known)));
            }
        }
        return this == E2B && kinds.isEmpty()
                ? known
                : kinds.stream().distinct().toList();
    }
}
