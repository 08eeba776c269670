package dev.firepit.http.api.sandbox;

import dev.firepit.http.api.stream.StreamEvent;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** The events in the stream of what happens to a tenant's sandboxes. */
@Schema(
        name = "LifecycleEvent",
        oneOf = {
            StreamEvent.Start.class,
            LifecycleEvent.Line.class,
            StreamEvent.Keepalive.class,
            StreamEvent.Failure.class
        })
public interface LifecycleEvent {
    static StreamEvent of(EventResource.EventDocument line) {
        return new Line("line", line);
    }

    @Schema(
            name = "SandboxLineEvent",
            requiredProperties = {"type", "line"})
    @RegisterForReflection
    record Line(@Schema(enumeration = "line") String type, EventResource.EventDocument line) implements StreamEvent {}
}
