package dev.firepit.http.api.webhook;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A webhook as the API shows it. */
@Schema(
        name = "Webhook",
        requiredProperties = {"id", "url", "format", "events", "enabled", "createdAt", "pending", "failed", "dropped"})
@RegisterForReflection
public record WebhookDocument(
        String id,
        @Nullable String name,

        @Schema(description = "A key that may only read gets just its origin.")
        String url,

        @Schema(description = "standard, or e2b if E2B's API made it.")
        String format,

        @Schema(description = "The kinds of event that it gets. Empty: all.")
        List<String> events,

        boolean enabled,
        Instant createdAt,

        @Schema(description = "How many deliveries are still being tried.")
        long pending,

        @Schema(description = "How many have run out of attempts, and can be retried.")
        long failed,

        @Schema(description = "How many undelivered events the bound on its backlog has pushed out.")
        long dropped,

        @Nullable Instant lastAttemptAt,

        @Schema(description = "Absent if the last attempt succeeded.") @Nullable
        String lastFailure,

        @Schema(description = "The signing secret. Only a create or a rotation shows it.") @Nullable
        String secret) {}
