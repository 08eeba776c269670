package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/**
 * Tells listeners that this server may have changed a sandbox's existence, status, time to live or policy. It names
 * only the sandbox, and a listener reads the row again, so the order of the reports doesn't matter.
 */
@Singleton
public final class SandboxChanges {
    private final List<BiConsumer<TenantId, String>> listeners = new CopyOnWriteArrayList<>();

    /** The listener gets the sandbox's tenant and id, and must not block. */
    public void watch(BiConsumer<TenantId, String> listener) {
        listeners.add(listener);
    }

    /** Runs a write, and reports it even if it fails, because it may have been committed all the same. */
    <T> T reporting(TenantId tenant, String id, Supplier<T> write) {
        try {
            return write.get();
        } finally {
            report(tenant, id);
        }
    }

    void report(TenantId tenant, String id) {
        listeners.forEach(listener -> listener.accept(tenant, id));
    }
}
