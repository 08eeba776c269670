package dev.firepit.http.api.template;

import dev.firepit.http.api.stream.StreamEvent;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** The events in the stream of a build's log. */
@Schema(
        name = "BuildEvent",
        oneOf = {
            StreamEvent.Start.class,
            BuildEvent.Line.class,
            StreamEvent.End.class,
            StreamEvent.Keepalive.class,
            StreamEvent.Failure.class
        })
public interface BuildEvent {
    static StreamEvent of(BuildDocument.Line line) {
        return new Line("line", line);
    }

    @Schema(
            name = "BuildLineEvent",
            requiredProperties = {"type", "line"})
    @RegisterForReflection
    record Line(@Schema(enumeration = "line") String type, BuildDocument.Line line) implements StreamEvent {}
}
