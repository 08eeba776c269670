package dev.firepit.http.api.history;

import dev.firepit.base.catalog.Page;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.history.HistoryEntry;
import dev.firepit.sandbox.history.HistoryService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes for a sandbox's history. It shows what ran inside the guest, so a key that may only read can't see it. */
@Path("/api/v1/sandboxes/{id}")
@Tag(name = "History")
@RunOnVirtualThread
@RegisterForReflection
public final class HistoryResource {
    private static final String CURSOR = "The previous page's `next`, or the id of a line.";
    private static final String NEXT = "The cursor of the next page, if there is one.";
    private static final String TYPE = "command, cell, file, network or event. Repeat it for several.";

    private final HistoryService history;
    private final CurrentCaller caller;

    HistoryResource(HistoryService history, CurrentCaller caller) {
        this.history = history;
        this.caller = caller;
    }

    @RegisterForReflection
    public record HistoryPage(
            @Schema(required = true) List<HistoryDocument> items,
            @Schema(description = NEXT) @Nullable String next) {}

    @RegisterForReflection
    public record CommandPage(
            @Schema(required = true) List<CommandDocument> items,
            @Schema(description = NEXT) @Nullable String next) {}

    @GET
    @Path("history")
    @Operation(
            operationId = "listHistory",
            summary = "List commands, file changes, network decisions and events by time, even of a deleted sandbox")
    public HistoryPage list(
            @PathParam("id") String id,
            @QueryParam("type") @Parameter(description = TYPE) List<String> types,
            @QueryParam("newestFirst") @DefaultValue("false") boolean newestFirst,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @Parameter(description = CURSOR) @Nullable String cursor) {
        Page<HistoryEntry> page =
                history.list(caller.sandbox(id), types, Optional.ofNullable(cursor), limit, newestFirst);
        return new HistoryPage(page.items().stream().map(HistoryDocument::of).toList(), page.next());
    }

    @GET
    @Path("commands")
    @Operation(
            operationId = "listCommands",
            summary = "List the commands and cells that were run, even in a deleted sandbox")
    public CommandPage commands(
            @PathParam("id") String id,
            @QueryParam("newestFirst") @DefaultValue("false") boolean newestFirst,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @Parameter(description = CURSOR) @Nullable String cursor) {
        Page<HistoryEntry> page = history.list(
                caller.sandbox(id), HistoryService.COMMANDS, Optional.ofNullable(cursor), limit, newestFirst);
        return new CommandPage(
                page.items().stream()
                        .map(entry -> CommandDocument.of(entry, (HistoryEntry.Ran) entry.subject()))
                        .toList(),
                page.next());
    }

    @DELETE
    @Path("history")
    @RequiresScope(Scope.ADMIN)
    @Operation(operationId = "eraseHistory", summary = "Erase a deleted sandbox's history and egress log")
    public void erase(@PathParam("id") String id) {
        history.erase(caller.sandbox(id));
    }
}
