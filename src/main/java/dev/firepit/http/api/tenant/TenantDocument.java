package dev.firepit.http.api.tenant;

import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

@Schema(
        name = "Tenant",
        requiredProperties = {"name", "quota", "usage", "privateHosts"})
public record TenantDocument(String name, QuotaDocument quota, Usage usage, List<String> privateHosts) {
    @Schema(requiredProperties = {"sandboxes", "cpus", "memoryMib"})
    public record Usage(
            long sandboxes,
            long cpus,
            long memoryMib,

            @Schema(description = "By a recent reading. Absent from a list.") @Nullable
            Long storedMib) {}
}
