package dev.firepit.sandbox;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.host.Ids;

/** A sandbox's id, which is also its guest's host name, with a tenant. It matches only that tenant's sandbox. */
public record SandboxId(TenantId tenant, String value) {
    public static SandboxId of(SandboxRow row) {
        return new SandboxId(row.tenant(), row.id());
    }

    public static SandboxId next(TenantId tenant) {
        return new SandboxId(tenant, Ids.next());
    }

    @Override
    public String toString() {
        return value;
    }
}
