package dev.firepit.http.core;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.tenant.Caller;
import io.quarkus.vertx.http.runtime.CurrentVertxRequest;
import jakarta.inject.Singleton;

/** Gives a resource the caller of the request that this thread serves. */
@Singleton
public final class CurrentCaller {
    private final CurrentVertxRequest request;

    CurrentCaller(CurrentVertxRequest request) {
        this.request = request;
    }

    public HttpExchange exchange() {
        return HttpExchange.of(request.getCurrent());
    }

    public Caller caller() {
        return exchange().caller();
    }

    public TenantId tenant() {
        return caller().tenant().id();
    }

    public SandboxId sandbox(String id) {
        RequestContext.setSandbox(id);
        return new SandboxId(tenant(), id);
    }
}
