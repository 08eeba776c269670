package dev.firepit.sandbox;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.TenantId;
import dev.firepit.host.Ids;

/** A sandbox's id, which is also its guest's host name, as a tenant means it: under any other tenant it names nothing. */
public record SandboxId(TenantId tenant, String value) {
    public static SandboxId of(SandboxRow row) {
        return new SandboxId(row.tenant(), row.id());
    }

    static SandboxId next(TenantId tenant) {
        return new SandboxId(tenant, Ids.next());
    }

    @Override
    public String toString() {
        return value;
    }
}
