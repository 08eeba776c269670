package dev.firepit.http.core;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.tenant.Caller;
import io.quarkus.vertx.http.runtime.CurrentVertxRequest;
import jakarta.inject.Singleton;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Gives a resource the caller of the request that this thread serves. */
@Singleton
public final class CurrentCaller {
    private final CurrentVertxRequest request;
    private final SandboxReferences references;

    CurrentCaller(CurrentVertxRequest request, SandboxReferences references) {
        this.references = references;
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

    /** From here on, use the result and not the argument, which may be a name. */
    public SandboxId sandbox(String idOrName) {
        SandboxId id = references.resolve(exchange(), tenant(), idOrName);
        RequestContext.setSandbox(id.value());
        return id;
    }

    /** The id for a list's filter, which may give a name too. */
    public Optional<String> sandboxFilter(@Nullable String idOrName) {
        return Optional.ofNullable(idOrName)
                .map(given -> references.resolve(exchange(), tenant(), given).value());
    }
}
