package dev.firepit.http.api.process;

import dev.firepit.http.api.request.RequestDocument;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/** The text message with which a client resizes its terminal. Its type is always {@code resize}. */
@RegisterForReflection
public record TerminalResize(
        @Nullable String type,
        @Nullable Integer cols,
        @Nullable Integer rows) implements RequestDocument {}
