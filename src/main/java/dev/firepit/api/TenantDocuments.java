package dev.firepit.api;

import dev.firepit.catalog.Holdings;
import dev.firepit.tenant.Quotas;
import dev.firepit.tenant.StoredBytes;
import dev.firepit.tenant.Tenant;
import jakarta.inject.Singleton;
import org.jspecify.annotations.Nullable;

/** Describes tenants with what they hold. */
@Singleton
final class TenantDocuments {
    private final Quotas quotas;
    private final StoredBytes stored;

    TenantDocuments(Quotas quotas, StoredBytes stored) {
        this.quotas = quotas;
        this.stored = stored;
    }

    TenantDocument brief(Tenant tenant) {
        return describe(tenant, null);
    }

    TenantDocument measured(Tenant tenant) {
        return describe(tenant, Math.ceilDiv(stored.of(tenant.id()), 1 << 20));
    }

    private TenantDocument describe(Tenant tenant, @Nullable Long storedMib) {
        Holdings.Totals held = quotas.usage(tenant.id());
        return new TenantDocument(
                tenant.name(),
                QuotaDocument.of(tenant.quota()),
                new TenantDocument.Usage(held.sandboxes(), held.cpus(), held.memoryMib(), storedMib),
                tenant.privateHosts().texts());
    }
}
