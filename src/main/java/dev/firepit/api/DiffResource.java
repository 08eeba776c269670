package dev.firepit.api;

import dev.firepit.diff.Diffs;
import dev.firepit.guest.DiffScope;
import dev.firepit.guest.Difference;
import dev.firepit.guest.Differences;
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

/** A class for each route, since JAX-RS picks the class with the longest matching path before it looks at methods. */
@RegisterForReflection
public final class DiffResource {
    private static final String CHECKPOINT = "A checkpoint's id, or a name in the same lineage.";
    private static final String PATH = "Compare only this absolute path and what is under it. No link is followed.";
    private static final String LIMIT = "1 to 100000.";
    private static final String DEFAULT_LIMIT = "10000";

    private DiffResource() {}

    @Schema(requiredProperties = {"path", "change", "type", "size"})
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
        private final Diffs diffs;
        private final Asker asker;

        OfCheckpoint(Diffs diffs, Asker asker) {
            this.asker = asker;
            this.diffs = diffs;
        }

        @GET
        @Operation(operationId = "diffCheckpoints", summary = "List the files that differ between two checkpoints")
        public Diff between(
                @PathParam("id") String id,
                @QueryParam("to") @Parameter(required = true, description = CHECKPOINT) @Nullable String to,
                @QueryParam("path") @Parameter(description = PATH) @DefaultValue("/") String path,
                @QueryParam("limit") @Parameter(description = LIMIT) @DefaultValue(DEFAULT_LIMIT) int limit) {
            return Diff.of(diffs.between(asker.tenant(), id, Fields.required("to", to), new DiffScope(path, limit)));
        }
    }

    @Path("/api/v1/sandboxes/{id}/diff")
    @Tag(name = "Checkpoints")
    @RunOnVirtualThread
    public static final class OfSandbox {
        private final Diffs diffs;
        private final Asker asker;

        OfSandbox(Diffs diffs, Asker asker) {
            this.asker = asker;
            this.diffs = diffs;
        }

        @GET
        @Operation(operationId = "diffSandbox", summary = "List the files that a sandbox changed since a checkpoint")
        public Diff since(
                @PathParam("id") String id,
                @QueryParam("since") @Parameter(required = true, description = CHECKPOINT) @Nullable String since,
                @QueryParam("path") @Parameter(description = PATH) @DefaultValue("/") String path,
                @QueryParam("limit") @Parameter(description = LIMIT) @DefaultValue(DEFAULT_LIMIT) int limit) {
            return Diff.of(diffs.since(Fields.required("since", since), asker.sandbox(id), new DiffScope(path, limit)));
        }
    }
}
