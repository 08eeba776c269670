package dev.firepit.http.api.sandbox;

import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.diff.DiffScope;
import dev.firepit.sandbox.diff.DiffService;
import dev.firepit.sandbox.diff.Difference;
import dev.firepit.sandbox.diff.Differences;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/**
 * The routes that compare files. Each has its own class, because JAX-RS picks the class with the longest matching path
 * before it looks at methods.
 */
@RegisterForReflection
public final class DiffResource {
    private static final String CHECKPOINT = "A checkpoint's id, or a name in the same lineage.";
    private static final String PATH = "Compare only this absolute path and what is under it. No link is followed.";
    private static final String LIMIT = "1 to 100000.";
    private static final String DEFAULT_LIMIT = "10000";

    private DiffResource() {}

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
        @Operation(operationId = "diffCheckpoints", summary = "List the files that differ between two checkpoints")
        public Diff between(
                @PathParam("id") String id,
                @QueryParam("to") @Parameter(required = true, description = CHECKPOINT) @Nullable String to,
                @QueryParam("path") @Parameter(description = PATH) @DefaultValue("/") String path,
                @QueryParam("limit") @Parameter(description = LIMIT) @DefaultValue(DEFAULT_LIMIT) int limit) {
            return Diff.of(
                    diffs.between(caller.tenant(), id, FieldChecks.required("to", to), new DiffScope(path, limit)));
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
        @Operation(operationId = "diffSandbox", summary = "List the files that a sandbox changed since a checkpoint")
        public Diff since(
                @PathParam("id") String id,
                @QueryParam("since") @Parameter(required = true, description = CHECKPOINT) @Nullable String since,
                @QueryParam("path") @Parameter(description = PATH) @DefaultValue("/") String path,
                @QueryParam("limit") @Parameter(description = LIMIT) @DefaultValue(DEFAULT_LIMIT) int limit) {
            return Diff.of(
                    diffs.since(FieldChecks.required("since", since), caller.sandbox(id), new DiffScope(path, limit)));
        }
    }
}
