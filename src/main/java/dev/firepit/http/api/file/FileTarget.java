package dev.firepit.http.api.file;

import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.vm.agent.EscapedPaths;
import io.quarkus.runtime.annotations.RegisterForReflection;
import jakarta.ws.rs.DefaultValue;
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
        String user,

        @QueryParam("escaped") @DefaultValue("false") @Parameter(description = "Whether %XX in path stands for a byte.")
        boolean escaped) {
    public FileTarget {
        FieldChecks.required("path", path);
        path = escaped ? EscapedPaths.unescape("path", path) : path;
    }
}
