package dev.firepit.http.api.webhook;

import dev.firepit.base.catalog.sandbox.DeliveryTable;
import dev.firepit.http.api.sandbox.EventResource.EventDocument;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The delivery of one event to one webhook, as the API shows it. */
@Schema(
        name = "WebhookDelivery",
        requiredProperties = {"event", "state", "attempts"})
@RegisterForReflection
public record DeliveryDocument(
        EventDocument event,

        @Schema(description = "pending, delivered or failed.")
        String state,

        int attempts,
        @Nullable AttemptDocument lastAttempt,

        @Schema(description = "When the next attempt is due, after one that failed.") @Nullable
        Instant retryAt) {

    @Schema(name = "WebhookAttempt", requiredProperties = "time")
    @RegisterForReflection
    public record AttemptDocument(
            Instant time,

            @Schema(description = "The receiver's HTTP status, if it answered.") @Nullable
            Integer status,

            @Schema(description = "Absent if it succeeded.") @Nullable
            String failure) {

        static AttemptDocument of(DeliveryTable.Attempt attempt) {
            return new AttemptDocument(attempt.time(), attempt.status(), attempt.failure());
        }
    }

    static DeliveryDocument of(DeliveryTable.Row row) {
        DeliveryTable.Attempt last = row.last();
        return new DeliveryDocument(
                EventDocument.of(row.event().event()),
                row.state(),
                row.attempts(),
                last == null ? null : AttemptDocument.of(last),
                row.retryAt());
    }
}
