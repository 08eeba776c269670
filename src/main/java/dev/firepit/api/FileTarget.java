package dev.firepit.api;

import dev.firepit.sandbox.Access;
import io.quarkus.runtime.annotations.RegisterForReflection;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;

/** The parameters that every files route takes. */
@RegisterForReflection
public record FileTarget(
        @PathParam("id") String id,

        @QueryParam("path") @Parameter(required = true, description = "Absolute, or relative to the user's home.")
        String path,

        @QueryParam("user") @DefaultValue(Access.DEFAULT_USER) @Parameter(description = "Whose permissions apply.")
        String user) {
    public FileTarget {
        Fields.required("path", path);
    }
}
