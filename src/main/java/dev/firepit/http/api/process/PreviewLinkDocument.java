package dev.firepit.http.api.process;

import dev.firepit.base.catalog.sandbox.PreviewLinkTable;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A preview link, in replies. */
@Schema(
        name = "PreviewLink",
        requiredProperties = {"id", "port", "createdAt", "expiresAt"})
@RegisterForReflection
public record PreviewLinkDocument(
        String id,
        int port,

        @Schema(description = "Anyone who has it can reach the port. Only the reply that makes the link holds it.")
        @Nullable
        String url,

        Instant createdAt,
        Instant expiresAt) {
    static PreviewLinkDocument of(PreviewLinkTable.Row link, @Nullable String url) {
        return new PreviewLinkDocument(link.id(), link.port(), url, link.createdAt(), link.expiresAt());
    }
}
