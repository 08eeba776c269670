package dev.firepit.http.api.request;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.peer.RequestForwarder;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Which host of a fleet a native call belongs to, by its path. A create is placed by its route, which has the body. */
@Singleton
public final class OwnerRouter {
    private static final Pattern PATH =
            Pattern.compile("/api/v1/(sandboxes|builds|uploads|templates)(?:/([^/;]+))?([/;].*)?");

    /** Looked up late: the gate is made before the catalog is open. */
    private final Provider<RequestForwarder> forwarding;

    OwnerRouter(Provider<RequestForwarder> forwarding) {
        this.forwarding = forwarding;
    }

    /** Empty if any host can serve it. Else a step that blocks, and says whether another host has answered. */
    public Optional<Predicate<TenantId>> passing(RoutingContext context) {
        Matcher path = PATH.matcher(context.normalizedPath());
        if (!path.matches()) {
            return Optional.empty();
        }
        var exchange = HttpExchange.of(context);
        String kind = path.group(1);
        String id = path.group(2);
        String method = context.request().method().name();
        if (id == null) {
            return method.equals("POST") && (kind.equals("builds") || kind.equals("uploads"))
                    ? Optional.of(tenant -> forwarding.get().toBuilder(exchange, tenant))
                    : Optional.empty();
        }
        return switch (kind) {
            case "sandboxes" -> Optional.of(_ -> forwarding.get().toOwner(exchange, id));
            case "builds" -> Optional.of(tenant -> forwarding.get().toBuild(exchange, tenant, id));
            case "templates" ->
                method.equals("DELETE") && path.group(3) == null
                        ? Optional.of(tenant -> forwarding.get().toBuildsOf(exchange, tenant, id))
                        : Optional.empty();
            default -> Optional.empty();
        };
    }

    /** What is left to tell the client of a failure: nothing, if the call has followed its sandbox to another host. */
    public Optional<FirepitException> follow(RoutingContext context, FirepitException failure) {
        if (failure.code() != ErrorCode.SANDBOX_MOVED) {
            return Optional.of(failure);
        }
        Matcher path = PATH.matcher(context.normalizedPath());
        try {
            boolean followed = path.matches()
                    && path.group(1).equals("sandboxes")
                    && path.group(2) != null
                    && forwarding.get().follow(HttpExchange.of(context), path.group(2), failure);
            return followed ? Optional.empty() : Optional.of(failure);
        } catch (RuntimeException e) {
            return Optional.of(FailureTranslator.explain(e));
        }
    }
}
