package dev.firepit.http.api.sandbox;

import dev.firepit.base.telemetry.Cause;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Why something happened to a sandbox, and who asked for it. */
@Schema(name = "Cause", requiredProperties = "type")
@RegisterForReflection
public record CauseDocument(
        @Schema(
                description = "request, expiry, idle, schedule, pressure, guest, crash, shutdown, drain, recovery,"
                        + " lease or server; expect more.")
        String type,

        @Schema(description = "The request's id, as in the audit log.") @Nullable
        String request,

        @Schema(description = "The request's API key. A sandbox's token or a signed URL has none.") @Nullable
        String keyId,

        @Nullable String keyName) {
    public static CauseDocument of(Cause cause) {
        return new CauseDocument(cause.type(), cause.request(), cause.keyId(), cause.keyName());
    }

    /** The cause in a few words, for a terminal. */
    public String inWords() {
        return keyName != null ? "key " + keyName : type;
    }
}
