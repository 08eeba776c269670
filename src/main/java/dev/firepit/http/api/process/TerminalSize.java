package dev.firepit.http.api.process;

import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.vm.agent.WindowSize;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A terminal's size in character cells. */
@Schema(requiredProperties = {"cols", "rows"})
@RegisterForReflection
public record TerminalSize(@Nullable Integer cols, @Nullable Integer rows) implements RequestDocument {
    private static final int MAX_CELLS = 65_535;

    /** {@code prefix} is put before the fields' names in an error message. */
    WindowSize toWindowSize(String prefix) {
        return new WindowSize(length(prefix + "cols", cols), length(prefix + "rows", rows));
    }

    private static int length(String field, @Nullable Integer cells) {
        return FieldChecks.within(field, FieldChecks.required(field, cells), 1, MAX_CELLS);
    }
}
