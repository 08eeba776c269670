package dev.firepit.api;

import dev.firepit.catalog.TenantId;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.telemetry.Call;
import dev.firepit.tenant.Caller;
import dev.firepit.web.Exchange;
import io.quarkus.vertx.http.runtime.CurrentVertxRequest;
import jakarta.inject.Singleton;

/** Who is asking, in the request that this thread serves. */
@Singleton
final class Asker {
    private final CurrentVertxRequest request;

    Asker(CurrentVertxRequest request) {
        this.request = request;
    }

    Exchange exchange() {
        return Exchange.of(request.getCurrent());
    }

    Caller caller() {
        return exchange().caller();
    }

    TenantId tenant() {
        return caller().tenant().id();
    }

    SandboxId sandbox(String id) {
        Call.concerns(id);
        return new SandboxId(tenant(), id);
    }
}
