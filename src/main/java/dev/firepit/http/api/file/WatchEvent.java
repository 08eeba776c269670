package dev.firepit.http.api.file;

import dev.firepit.http.api.stream.StreamEvent;
import dev.firepit.vm.agent.FileEvent;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The events of a watched folder's stream. */
@Schema(
        name = "WatchEvent",
        oneOf = {
            StreamEvent.Start.class,
            WatchEvent.Change.class,
            StreamEvent.Keepalive.class,
            StreamEvent.Failure.class
        })
public interface WatchEvent {
    static StreamEvent of(FileEvent event) {
        return new Change(event.type().wireName(), event.name().isEmpty() ? null : event.name());
    }

    @Schema(name = "ChangeEvent", requiredProperties = "type")
    @RegisterForReflection
    record Change(
            @Schema(enumeration = {"create", "write", "remove", "rename", "chmod", "overflow"})
            String type,

            @Schema(description = "Relative to the watched folder.") @Nullable
            String name)
            implements StreamEvent {}
}
