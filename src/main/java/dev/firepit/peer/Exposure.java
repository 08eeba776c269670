package dev.firepit.peer;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.web.Connections;
import io.vertx.core.http.HttpServerRequest;

/**
 * Whom the server's port is for. A fleet's hosts must reach each other, so there a loopback address is widened to all,
 * for them alone.
 */
public record Exposure(boolean inFleet, boolean widened) {
    public static Exposure of(Settings settings) {
        boolean inFleet = settings.optional(Setting.DATABASE_URL).isPresent();
        return new Exposure(
                inFleet,
                inFleet && settings.text(Setting.LISTEN).matches("(?i)(127\\.[\\d.]+|localhost|\\[[0:]+1]):\\d+"));
    }

    public void requireWelcome(HttpServerRequest request) {
        if (widened && !Connections.isPeer(request) && !Connections.isLocal(request)) {
            throw new FirepitException(
                    ErrorCode.FORBIDDEN,
                    "this host serves only its own machine and its fleet's hosts; to open it, set %s to an outside address"
                            .formatted(Setting.LISTEN.variable()));
        }
    }
}
