package dev.firepit.http.core;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The native API's error format. */
@RegisterForReflection
@Schema(
        description = "An RFC 9457 problem document.",
        requiredProperties = {"type", "title", "status", "detail", "code"})
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Problem(
        String type,
        String title,
        int status,

        @Schema(description = "The cause and the remedy, for people.")
        String detail,

        @Schema(description = "The stable name of the refusal, for programs.")
        String code,

        @Schema(description = "The field, query parameter or header at fault.") @Nullable
        String field) {
    public static final String MEDIA_TYPE = "application/problem+json";

    public static Problem of(FirepitException failure) {
        int status = failure.code().status();
        return new Problem(
                "about:blank",
                HttpResponseStatus.valueOf(status).reasonPhrase(),
                status,
                failure.getMessage(),
                failure.code().wireName(),
                failure.field().orElse(null));
    }

    public static Map<String, String> headers(ErrorCode code) {
        return code == ErrorCode.UNAUTHORIZED
                ? Map.of("Content-Type", MEDIA_TYPE, "WWW-Authenticate", "Bearer")
                : Map.of("Content-Type", MEDIA_TYPE);
    }

    /** Sends a failure for a {@link ProtocolHandler} that uses the native API's error format. */
    public static void send(HttpExchange exchange, FirepitException failure) {
        exchange.recordRefusal(failure);
        if (!exchange.writer().hasBegun()) {
            headers(failure.code()).forEach(exchange.response()::putHeader);
        }
        exchange.writer().send(failure.code().status(), MEDIA_TYPE, StoredJson.bytes(of(failure)));
    }
}
