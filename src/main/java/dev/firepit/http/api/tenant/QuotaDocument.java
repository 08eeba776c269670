package dev.firepit.http.api.tenant;

import dev.firepit.tenant.Quota;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A tenant's quota, in requests and in replies. */
@Schema(name = "Quota", description = "The most that a tenant may have. Absent: no limit.")
@RegisterForReflection
public record QuotaDocument(
        @Schema(description = "In any state.") @Nullable Integer sandboxes,

        @Schema(description = "Of the sandboxes and builds that are in memory.") @Nullable
        Integer cpus,

        @Nullable Integer memoryMib,
        @Nullable Integer storedMib,

        @Schema(description = "Each child of a fork counts.") @Nullable
        Integer createsPerMinute) {
    static QuotaDocument of(Quota quota) {
        return new QuotaDocument(
                quota.sandboxes(), quota.cpus(), quota.memoryMib(), quota.storedMib(), quota.createsPerMinute());
    }

    Quota toQuota() {
        return new Quota(sandboxes, cpus, memoryMib, storedMib, createsPerMinute);
    }
}
