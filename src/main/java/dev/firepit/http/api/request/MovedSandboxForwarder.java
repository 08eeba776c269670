package dev.firepit.http.api.request;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.peer.RequestForwarder;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.Optional;

/** Forwards a request that failed in a resource only because its sandbox had just moved to another host. */
@Singleton
public final class MovedSandboxForwarder {
    /** Looked up late, because the request filter is created before the catalog is open. */
    private final Provider<RequestForwarder> forwarder;

    MovedSandboxForwarder(Provider<RequestForwarder> forwarder) {
        this.forwarder = forwarder;
    }

    /** Returns the failure to report, or nothing if the request was forwarded to its sandbox's new host. */
    public Optional<FirepitException> follow(RoutingContext context, FirepitException failure) {
        if (failure.code() != ErrorCode.SANDBOX_MOVED) {
            return Optional.of(failure);
        }
        try {
            return forwarder.get().followMove(HttpExchange.of(context), failure)
                    ? Optional.empty()
                    : Optional.of(failure);
        } catch (RuntimeException e) {
            return Optional.of(FailureTranslator.translate(e));
        }
    }
}
