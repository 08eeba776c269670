package dev.firepit.http.peer;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import dev.firepit.http.core.ConnectionLimiter;
import io.vertx.core.http.HttpServerRequest;

/**
 * Who may use the server's port. A fleet's hosts must reach each other, so a host that is set to listen on loopback
 * listens on all addresses, but accepts only local clients and peers.
 */
public record ListenScope(boolean inFleet, boolean widened) {
    public static ListenScope of(Settings settings) {
        boolean inFleet = settings.server().databaseUrl().isPresent();
        return new ListenScope(
                inFleet,
                inFleet && settings.server().listen().matches("(?i)(127\\.[\\d.]+|localhost|\\[[0:]+1]):\\d+"));
    }

    public void requireAllowedClient(HttpServerRequest request) {
        if (widened && !ConnectionLimiter.isPeer(request) && !ConnectionLimiter.isLocal(request)) {
            throw new FirepitException(
                    ErrorCode.FORBIDDEN,
                    "this host serves only its own machine and its fleet's hosts;"
                            + " to open it, set FIREPIT_LISTEN to an outside address");
        }
    }
}
