package dev.firepit.egress.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.sandbox.WebhookTable;
import dev.firepit.base.catalog.sandbox.WebhookTable.SealedSecrets;
import dev.firepit.egress.secret.Vault;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Seals and opens webhooks' signing secrets. Each opens only for its own webhook. */
@Singleton
final class SigningSecrets {
    /** How long a replaced secret goes on signing, so that a receiver can change over without losing an event. */
    private static final Duration OVERLAP = Duration.ofHours(24);

    private final Vault vault;
    private final Clock clock;

    SigningSecrets(Vault vault, Clock clock) {
        this.vault = vault;
        this.clock = clock;
    }

    SealedSecrets seal(String webhook, String secret) {
        return new SealedSecrets(vault.seal(label(webhook), secret.getBytes(UTF_8)), null, null);
    }

    SealedSecrets rotate(WebhookTable.Row webhook, String secret) {
        return new SealedSecrets(
                seal(webhook.id(), secret).current(), webhook.secrets().current(), clock.instant());
    }

    /** The secrets that sign now, with the current one first. */
    List<String> open(WebhookTable.Row webhook) {
        String current = open(webhook, webhook.secrets().current());
        String previous = webhook.secrets().previous();
        Instant rotated = webhook.secrets().rotatedAt();
        return previous != null && rotated != null && rotated.plus(OVERLAP).isAfter(clock.instant())
                ? List.of(current, open(webhook, previous))
                : List.of(current);
    }

    private String open(WebhookTable.Row webhook, String sealed) {
        return new String(vault.open(label(webhook.id()), sealed), UTF_8);
    }

    private static String label(String webhook) {
        return "webhook " + webhook;
    }
}
