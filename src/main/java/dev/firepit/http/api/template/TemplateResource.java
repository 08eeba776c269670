package dev.firepit.http.api.template;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.build.jobs.BuildService;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.api.sandbox.DocumentAssembler;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that manage templates, their tags and their warm pools. */
@Path("/api/v1/templates")
@Tag(name = "Templates")
@RunOnVirtualThread
@RegisterForReflection
public final class TemplateResource {
    private final TemplateService templates;
    private final BuildService builds;
    private final PoolService pools;
    private final DocumentAssembler documents;
    private final CurrentCaller caller;

    TemplateResource(
            TemplateService templates,
            BuildService builds,
            PoolService pools,
            DocumentAssembler documents,
            CurrentCaller caller) {
        this.templates = templates;
        this.builds = builds;
        this.pools = pools;
        this.documents = documents;
        this.caller = caller;
    }

    @Schema(
            name = "Template",
            requiredProperties = {"name", "builtIn", "tags"})
    @RegisterForReflection
    public record TemplateDocument(String name, boolean builtIn, List<TagDocument> tags) {}

    @Schema(
            name = "Tag",
            requiredProperties = {"tag", "blueprint", "pool"})
    @RegisterForReflection
    public record TagDocument(
            String tag,

            @Schema(description = "Absent for a built-in template.") @Nullable
            String build,

            @Schema(description = "Of that build: " + DocumentAssembler.STORAGE) @Nullable
            String storage,

            @Nullable Instant movedAt,
            BlueprintDocument blueprint,
            PoolDocument pool) {}

    @Schema(
            name = "Pool",
            requiredProperties = {"min", "max", "warm"})
    @RegisterForReflection
    public record PoolDocument(
            int min,
            int max,

            @Schema(description = "How many VMs are warm now.")
            int warm) {}

    @RegisterForReflection
    public record TemplateList(@Schema(required = true) List<TemplateDocument> items) {}

    @RegisterForReflection
    public record NewTag(
            @Schema(required = true, description = "A build's id, or another tag of the template.") @Nullable
            String target)
            implements RequestDocument {}

    @RegisterForReflection
    public record NewPool(
            @Schema(required = true, description = "Warm VMs to keep at all times.") @Nullable
            Integer min,

            @Schema(description = "The most that demand raises it to. Default: min, or the server's if that is more.")
            @Nullable
            Integer max)
            implements RequestDocument {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listTemplates", summary = "List templates, with their tags")
    public TemplateList list() {
        return new TemplateList(
                templates.names(caller.tenant()).stream().map(this::describe).toList());
    }

    @GET
    @Path("{name}")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getTemplate", summary = "Get a template")
    public TemplateDocument get(@PathParam("name") String name) {
        return describe(templates.requireName(caller.tenant(), name));
    }

    @DELETE
    @Path("{name}")
    @Operation(operationId = "deleteTemplate", summary = "Delete a template with all its builds, harming no sandbox")
    public void delete(@PathParam("name") String name) {
        builds.deleteTemplate(caller.tenant(), TemplateReference.part("template", name));
    }

    @PUT
    @Path("{name}/tags/{tag}")
    @Operation(
            operationId = "setTag",
            summary = "Make or move a tag; its pool is refilled, and running sandboxes are left alone")
    public TagDocument tag(@PathParam("name") String name, @PathParam("tag") String tag, NewTag body) {
        TemplateReference reference = reference(name, tag);
        templates.tag(
                caller.tenant(), reference.name() + ":" + FieldChecks.required("target", body.target), List.of(tag));
        return describe(reference);
    }

    @DELETE
    @Path("{name}/tags/{tag}")
    @Operation(operationId = "deleteTag", summary = "Delete a tag, and keep its build")
    public void untag(@PathParam("name") String name, @PathParam("tag") String tag) {
        templates.untag(caller.tenant(), TemplateReference.part("template", name), List.of(tag));
    }

    @PUT
    @Path("{name}/tags/{tag}/pool")
    @Operation(operationId = "setPool", summary = "Set how many VMs of a tag are kept warm")
    public TagDocument setPool(@PathParam("name") String name, @PathParam("tag") String tag, NewPool body) {
        TemplateReference reference = editablePool(name, tag);
        int min = FieldChecks.required("min", body.min);
        templates.setPool(
                reference,
                Optional.of(new TemplateService.PoolSize(
                        min, requireNonNullElse(body.max, Math.max(min, pools.defaultMax())))));
        return describe(reference);
    }

    @DELETE
    @Path("{name}/tags/{tag}/pool")
    @Operation(operationId = "resetPool", summary = "Let a tag's pool follow the server's settings again")
    public TagDocument resetPool(@PathParam("name") String name, @PathParam("tag") String tag) {
        templates.setPool(editablePool(name, tag), Optional.empty());
        return describe(reference(name, tag));
    }

    /** All tenants share the pools of the templates that come with Firepit. */
    private TemplateReference editablePool(String name, String tag) {
        TemplateReference reference = reference(name, tag);
        if (templates.isBuiltIn(reference.tenant(), reference.name())) {
            caller.caller().requireOperator(Scope.ADMIN);
        }
        return reference;
    }

    private TemplateReference reference(String name, String tag) {
        return new TemplateReference(
                caller.tenant(), TemplateReference.part("template", name), TemplateReference.part("tag", tag));
    }

    private TemplateDocument describe(String name) {
        return new TemplateDocument(
                name,
                templates.isBuiltIn(caller.tenant(), name),
                templates.tagsOf(caller.tenant(), name).stream()
                        .map(this::describe)
                        .toList());
    }

    private TagDocument describe(TemplateReference reference) {
        return describe(templates.tagged(reference).orElseThrow(() -> TemplateService.notFound("tag", reference)));
    }

    private TagDocument describe(TemplateService.Tagged tag) {
        TemplateReference reference = tag.template().reference();
        TemplateService.PoolSize size = pools.sizeOf(reference);
        return new TagDocument(
                reference.tag(),
                tag.template().build(),
                documents.storageOf(tag.template()),
                tag.movedAt(),
                BlueprintDocument.of(tag.template().spec(), caller.caller()),
                new PoolDocument(size.min(), size.max(), pools.count(reference)));
    }
}
