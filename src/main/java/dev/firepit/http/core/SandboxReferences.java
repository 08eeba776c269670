package dev.firepit.http.core;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxNames;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;

/** Turns the id or name that a request gives into a sandbox's id. Every protocol that takes names uses it. */
@Singleton
public final class SandboxReferences {
    /** Looked up late, because routes are installed before the catalog is open. */
    private final Provider<SandboxNames> names;

    SandboxReferences(Provider<SandboxNames> names) {
        this.names = names;
    }

    /**
     * A name is looked up once for each request, so the request acts on the sandbox that its host was chosen for, even
     * if the name passes to another meanwhile. The lookup blocks.
     */
    public SandboxId resolve(HttpExchange exchange, TenantId tenant, String idOrName) {
        if (!SandboxNames.isName(idOrName)) {
            return new SandboxId(tenant, idOrName);
        }
        SandboxId earlier = exchange.forwarding().resolvedNames().get(idOrName);
        if (earlier != null && earlier.tenant().equals(tenant)) {
            return earlier;
        }
        SandboxId found = names.get().resolve(tenant, idOrName);
        exchange.forwarding().resolvedNames().put(idOrName, found);
        return found;
    }
}
