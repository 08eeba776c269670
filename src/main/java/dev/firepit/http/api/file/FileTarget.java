package dev.firepit.http.api.file;

import dev.firepit.http.api.request.FieldChecks;
import io.quarkus.runtime.annotations.RegisterForReflection;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.jspecify.annotations.Nullable;

/** The parameters that every files route takes. */
@RegisterForReflection
public record FileTarget(
        @PathParam("id") String id,

        @QueryParam("path") @Parameter(required = true, description = "Absolute, or relative to the user's home.")
        String path,

        @QueryParam("user") @Parameter(description = "Whose permissions apply. Default: the template's user.") @Nullable
        String user) {
    public FileTarget {
        FieldChecks.required("path", path);
    }
}
