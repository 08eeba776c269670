package dev.firepit.http.api.tenant;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A tenant with its quota and usage, as the API shows it. */
@Schema(
        name = "Tenant",
        requiredProperties = {"name", "quota", "usage", "privateHosts"})
@RegisterForReflection
public record TenantDocument(String name, QuotaDocument quota, Usage usage, List<String> privateHosts) {
    @Schema(requiredProperties = {"sandboxes", "cpus", "memoryMib"})
    @RegisterForReflection
    public record Usage(
            long sandboxes,
            long cpus,
            long memoryMib,

            @Schema(description = "By a recent reading. Absent from a list.") @Nullable
            Long storedMib) {}
}
