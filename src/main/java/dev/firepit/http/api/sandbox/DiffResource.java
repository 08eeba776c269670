package dev.firepit.http.api.sandbox;

import static jakarta.ws.rs.core.MediaType.APPLICATION_JSON;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.ApiJson;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.ResponseWriter;
import dev.firepit.sandbox.diff.DiffScope;
import dev.firepit.sandbox.diff.DiffService;
import dev.firepit.sandbox.diff.Difference;
import dev.firepit.sandbox.diff.Differences;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.BeanParam;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/**
 * The routes that compare files. Each has its own class, because JAX-RS picks the class with the longest matching path
 * before it looks at methods.
 */
@RegisterForReflection
public final class DiffResource {
    private static final String CHECKPOINT = "A checkpoint's id, or a name in the same lineage.";
    private static final String PATCH = "text/x-diff";
    private static final String REPLY = "The list, or with format=patch a patch that `git apply` takes.";

    private DiffResource() {}

    /** The parameters that both routes take. */
    @RegisterForReflection
    public record DiffOptions(
            @QueryParam("path")
            @Parameter(description = "Compare only this absolute path and what is under it. No link is followed.")
            @DefaultValue("/")
            String path,

            @QueryParam("limit") @Parameter(description = "1 to 100000.") @DefaultValue("10000")
            int limit,

            @QueryParam("exclude")
            @Parameter(description = "Leave out what matches, as a line of a .gitignore at the path would.")
            List<String> excludes,

            @QueryParam("gitignore")
            @Parameter(description = "Leave out .git, and what the .gitignore files under the path name.")
            @DefaultValue("false")
            boolean gitignore,

            @QueryParam("format") @Parameter(schema = @Schema(enumeration = {"list", "patch"})) @DefaultValue("list")
            String format) {}

    private static void answer(DiffService.Comparison comparison, DiffOptions options, CurrentCaller caller) {
        var scope = new DiffScope(options.path(), options.limit(), options.excludes(), options.gitignore());
        ResponseWriter writer = caller.exchange().writer();
        switch (options.format()) {
            case "list" -> {
                Diff diff = Diff.of(comparison.list(scope));
                writer.sendJson(out -> ApiJson.write(diff, out));
            }
            case "patch" -> writer.download(PATCH, comparison.patch(scope));
            default -> throw FirepitException.invalid("format", "must be list or patch");
        }
    }

    @Schema(requiredProperties = {"path", "change", "type", "size"})
    @RegisterForReflection
    public record DiffItem(
            String path,

            @Schema(enumeration = {"added", "changed", "removed"})
            String change,

            @Schema(enumeration = {"file", "directory", "symlink", "other"})
            String type,

            @Schema(description = "The new size, or the last of what was removed. 0 for a directory.")
            long size) {
        static DiffItem of(Difference item) {
            return new DiffItem(
                    item.path(), item.change().wireName(), item.type().wireName(), item.size());
        }
    }

    @Schema(requiredProperties = {"items", "truncated"})
    @RegisterForReflection
    public record Diff(
            @Schema(description = "Sorted by the bytes of the path.")
            List<DiffItem> items,

            @Schema(description = "There may be more: the list is full, or a folder lay too deep.")
            boolean truncated) {
        static Diff of(Differences found) {
            return new Diff(found.items().stream().map(DiffItem::of).toList(), found.truncated());
        }
    }

    @Path("/api/v1/checkpoints/{id}/diff")
    @Tag(name = "Checkpoints")
    @RunOnVirtualThread
    public static final class OfCheckpoint {
        private final DiffService diffs;
        private final CurrentCaller caller;

        OfCheckpoint(DiffService diffs, CurrentCaller caller) {
            this.caller = caller;
            this.diffs = diffs;
        }

        @GET
        @Operation(operationId = "diffCheckpoints", summary = "Compare the files of two checkpoints")
        @APIResponse(
                responseCode = "200",
                description = REPLY,
                content = {
                    @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = Diff.class)),
                    @Content(mediaType = PATCH, schema = @Schema(type = SchemaType.STRING, format = "binary"))
                })
        public void between(
                @PathParam("id") String id,
                @QueryParam("to") @Parameter(required = true, description = CHECKPOINT) @Nullable String to,
                @BeanParam DiffOptions options) {
            answer(diffs.between(caller.tenant(), id, FieldChecks.required("to", to)), options, caller);
        }
    }

    @Path("/api/v1/sandboxes/{id}/diff")
    @Tag(name = "Checkpoints")
    @RunOnVirtualThread
    public static final class OfSandbox {
        private final DiffService diffs;
        private final CurrentCaller caller;

        OfSandbox(DiffService diffs, CurrentCaller caller) {
            this.caller = caller;
            this.diffs = diffs;
        }

        @GET
        @Operation(operationId = "diffSandbox", summary = "Compare a sandbox's files with a checkpoint's")
        @APIResponse(
                responseCode = "200",
                description = REPLY,
                content = {
                    @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = Diff.class)),
                    @Content(mediaType = PATCH, schema = @Schema(type = SchemaType.STRING, format = "binary"))
                })
        public void since(
                @PathParam("id") String id,
                @QueryParam("since") @Parameter(required = true, description = CHECKPOINT) @Nullable String since,
                @BeanParam DiffOptions options) {
            answer(diffs.since(FieldChecks.required("since", since), caller.sandbox(id)), options, caller);
        }
    }
}
