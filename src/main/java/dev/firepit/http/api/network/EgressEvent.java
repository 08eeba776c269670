package dev.firepit.http.api.network;

import dev.firepit.http.api.stream.StreamEvent;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** The events in the stream of an egress log. */
@Schema(
        name = "EgressEvent",
        oneOf = {
            StreamEvent.Start.class,
            EgressEvent.Line.class,
            StreamEvent.End.class,
            StreamEvent.Keepalive.class,
            StreamEvent.Failure.class
        })
public interface EgressEvent {
    static StreamEvent of(EgressDocument line) {
        return new Line("line", line);
    }

    @Schema(
            name = "EgressLineEvent",
            requiredProperties = {"type", "line"})
    @RegisterForReflection
    record Line(@Schema(enumeration = "line") String type, EgressDocument line) implements StreamEvent {}
}
