package dev.firepit.api;

import dev.firepit.error.FirepitException;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

@RegisterForReflection
@Schema(
        description = "An RFC 9457 problem document.",
        requiredProperties = {"type", "title", "status", "detail", "code"})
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
    static final String MEDIA_TYPE = "application/problem+json";

    static Problem of(FirepitException failure) {
        int status = failure.code().status();
        return new Problem(
                "about:blank",
                HttpResponseStatus.valueOf(status).reasonPhrase(),
                status,
                failure.getMessage(),
                failure.code().wireName(),
                failure.field().orElse(null));
    }
}
