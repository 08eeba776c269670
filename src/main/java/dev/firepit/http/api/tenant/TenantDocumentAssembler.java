package dev.firepit.http.api.tenant;

import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.tenant.Tenant;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;
import org.jspecify.annotations.Nullable;

/** Describes tenants together with their usage. */
@Singleton
final class TenantDocumentAssembler {
    private final QuotaService quotas;
    private final StorageMeter stored;

    TenantDocumentAssembler(QuotaService quotas, StorageMeter stored) {
        this.quotas = quotas;
        this.stored = stored;
    }

    TenantDocument withoutStorage(Tenant tenant) {
        return describe(tenant, null);
    }

    TenantDocument withStorage(Tenant tenant) {
        return describe(tenant, Math.ceilDiv(stored.recentBytes(tenant.id()), 1 << 20));
    }

    private TenantDocument describe(Tenant tenant, @Nullable Long storedMib) {
        TenantUsage.Totals held = quotas.usage(tenant.id());
        return new TenantDocument(
                tenant.name(),
                QuotaDocument.of(tenant.quota()),
                new TenantDocument.Usage(held.sandboxes(), held.cpus(), held.memoryMib(), storedMib),
                tenant.privateHosts().texts());
    }
}
