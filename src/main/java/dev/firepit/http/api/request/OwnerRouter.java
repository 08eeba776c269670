package dev.firepit.http.api.request;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.peer.RequestForwarder;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Which host of a fleet a native call belongs to, by its path. A create is placed by its route, which has the body. */
@Singleton
public final class OwnerRouter {
    private static final Pattern PATH =
            Pattern.compile("/api/v1/(sandboxes|builds|uploads|templates)(?:/([^/;]+))?([/;].*)?");

    /** Looked up late, because the request filter is created before the catalog is open. */
    private final Provider<RequestForwarder> forwarder;

    OwnerRouter(Provider<RequestForwarder> forwarder) {
        this.forwarder = forwarder;
    }

    public static TargetHost destination(RoutingContext context, TenantId tenant) {
        Matcher path = PATH.matcher(context.normalizedPath());
        if (!path.matches()) {
            return TargetHost.ANY_HOST;
        }
        String kind = path.group(1);
        String id = path.group(2);
        String method = context.request().method().name();
        if (id == null) {
            return method.equals("POST") && (kind.equals("builds") || kind.equals("uploads"))
                    ? new TargetHost.Builder(tenant)
                    : TargetHost.ANY_HOST;
        }
        return switch (kind) {
            case "sandboxes" -> new TargetHost.SandboxOwner(id);
            case "builds" -> new TargetHost.BuildOwner(tenant, id);
            case "templates" ->
                method.equals("DELETE") && path.group(3) == null
                        ? new TargetHost.TemplateBuilder(tenant, id)
                        : TargetHost.ANY_HOST;
            default -> TargetHost.ANY_HOST;
        };
    }

    /** What is left to tell the client of a failure: nothing, if the call has followed its sandbox to another host. */
    public Optional<FirepitException> follow(RoutingContext context, FirepitException failure) {
        if (failure.code() != ErrorCode.SANDBOX_MOVED) {
            return Optional.of(failure);
        }
        try {
            return forwarder.get().followMove(HttpExchange.of(context), failure)
                    ? Optional.empty()
                    : Optional.of(failure);
        } catch (RuntimeException e) {
            return Optional.of(FailureTranslator.explain(e));
        }
    }
}
