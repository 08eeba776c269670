package dev.firepit.http.api.stream;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.FailureTranslator;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** One line of a stream, or one text message of a terminal. The events that all streams share are nested here. */
public interface StreamEvent {
    String type();

    /** Whether the stream ends with this one. */
    default boolean ends() {
        return this instanceof End || this instanceof Failure;
    }

    static StreamEvent end() {
        return new End("end");
    }

    static StreamEvent started(@Nullable Integer pid) {
        return new Start("start", pid);
    }

    static StreamEvent keepalive() {
        return new Keepalive("keepalive");
    }

    static StreamEvent failed(Throwable thrown) {
        FirepitException failure = FailureTranslator.translate(thrown);
        return new Failure(
                "error",
                failure.code().wireName(),
                failure.getMessage(),
                failure.field().orElse(null));
    }

    @Schema(name = "StartEvent", description = "Always first. Only a command's has a pid.", requiredProperties = "type")
    @RegisterForReflection
    record Start(
            @Schema(enumeration = "start") String type,
            @Nullable Integer pid) implements StreamEvent {}

    @Schema(
            name = "EndEvent",
            description = "The sandbox is gone, or the build has ended.",
            requiredProperties = "type")
    @RegisterForReflection
    record End(@Schema(enumeration = "end") String type) implements StreamEvent {}

    @Schema(name = "KeepaliveEvent", requiredProperties = "type")
    @RegisterForReflection
    record Keepalive(@Schema(enumeration = "keepalive") String type) implements StreamEvent {}

    @Schema(
            name = "ErrorEvent",
            requiredProperties = {"type", "code", "detail"})
    @RegisterForReflection
    record Failure(
            @Schema(enumeration = "error") String type,
            String code,
            String detail,
            @Nullable String field) implements StreamEvent {}
}
