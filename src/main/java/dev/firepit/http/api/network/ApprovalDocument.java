package dev.firepit.http.api.network;

import dev.firepit.egress.approval.Approval;
import dev.firepit.egress.approval.ShownRequest;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A request that waits for approval, in replies. */
@Schema(
        name = "Approval",
        description = "A sandbox's HTTP request that waits for a person. The guest chose its text. A key that may only"
                + " read gets no query, headers or body.",
        requiredProperties = {"id", "sandbox", "method", "url", "host", "port", "path", "rule", "createdAt", "expiresAt"
        })
@RegisterForReflection
public record ApprovalDocument(
        String id,
        String sandbox,

        @Schema(description = "Any method that a header asks the server to use instead follows after a comma.")
        String method,

        @Schema(description = "Without the query.") String url,
        String host,
        int port,

        @Schema(description = "Where it would go, if that is an address which the guest chose, and not the host's.")
        @Nullable
        String address,

        String path,
        @Nullable String query,

        @Schema(description = "Each as `Name: value`. Authorization and Cookie are shown as ***.") @Nullable
        List<String> headers,

        @Schema(description = "The first 8 KiB of the body, read as UTF-8.") @Nullable
        String body,

        @Schema(description = "False if more of the body may follow than is shown.") @Nullable
        Boolean bodyComplete,

        @Schema(description = "The ask rule that holds it.") String rule,

        @Schema(description = "The rule that `always` adds. Absent if no rule can express the request.") @Nullable
        String alwaysRule,

        Instant createdAt,

        @Schema(description = "When it is refused, unless someone has answered.")
        Instant expiresAt) {
    static ApprovalDocument of(Approval approval, boolean withContent) {
        ShownRequest request = approval.request();
        return new ApprovalDocument(
                approval.id(),
                approval.sandbox(),
                request.method(),
                request.url(),
                request.host(),
                request.port(),
                request.address(),
                request.path(),
                withContent ? request.query() : null,
                withContent ? request.headers() : null,
                withContent ? request.body() : null,
                withContent ? request.bodyComplete() : null,
                request.rule(),
                request.alwaysRule(),
                approval.createdAt(),
                approval.expiresAt());
    }
}
