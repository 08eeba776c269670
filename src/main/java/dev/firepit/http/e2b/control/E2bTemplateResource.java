package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.firepit.base.catalog.Page;
import dev.firepit.build.jobs.Build;
import dev.firepit.build.jobs.BuildService;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** E2B's routes that find, tag and delete templates. */
@Path("/templates")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bTemplateResource {
    private final TemplateService templates;
    private final BuildService builds;
    private final E2bSnapshotResource snapshots;
    private final CurrentCaller caller;

    E2bTemplateResource(
            TemplateService templates, BuildService builds, E2bSnapshotResource snapshots, CurrentCaller caller) {
        this.caller = caller;
        this.templates = templates;
        this.builds = builds;
        this.snapshots = snapshots;
    }

    @RegisterForReflection
    public record TaggedBuild(@JsonUnwrapped TemplateDocuments.BuildSummary build, List<String> tags) {}

    @RegisterForReflection
    public record TagInfo(String tag, String buildID, Instant createdAt) {}

    @RegisterForReflection
    public record NewTags(@Nullable String target, @Nullable List<String> tags) implements E2bRequest {}

    @RegisterForReflection
    public record AssignedTags(String buildID, List<String> tags) {}

    @RegisterForReflection
    public record TagRemoval(
            @Nullable String name, @Nullable List<String> tags) implements E2bRequest {}

    @GET
    @E2bOperation("(?:/v2)?/templates")
    public List<TemplateDocuments.TemplateSummary> list() {
        HttpExchange exchange = caller.exchange();
        String after = E2bJson.query(exchange.request(), "nextToken").orElse("");
        List<String> names = templates.names(caller.tenant()).stream()
                .sorted()
                .filter(name -> name.compareTo(after) > 0)
                .toList();
        int limit = E2bJson.query(exchange.request(), "limit").isPresent()
                ? Math.max(1, E2bJson.limit(exchange.request()))
                : names.size();
        return E2bJson.page(
                exchange,
                names.stream().limit(limit).map(this::describe).toList(),
                names.size() > limit ? names.get(limit - 1) : null);
    }

    TemplateDocuments.TemplateSummary get(String name) {
        return describe(templates.requireName(caller.tenant(), name));
    }

    /** A name without a tag exists as soon as any of its tags is usable. */
    @GET
    @Path("aliases/{name}")
    @E2bOperation("/templates/aliases/([^/]+)")
    public TemplateDocuments.Identity alias(@PathParam("name") String text) {
        Optional<TemplateReference> found = TemplateReference.tryParse(caller.tenant(), BuildIds.inReference(text))
                .filter(reference -> text.contains(":")
                        ? templates.find(reference).isPresent()
                        : !templates.tagsOf(caller.tenant(), reference.name()).isEmpty());
        return TemplateDocuments.identity(
                found.orElseThrow(() -> TemplateService.notFound("alias", text)).name());
    }

    @GET
    @Path("{name}/builds")
    @E2bOperation(E2bOperation.TEMPLATE + "/builds")
    public List<TaggedBuild> listBuilds(@PathParam("name") String text) {
        HttpExchange exchange = caller.exchange();
        String name = templates.requireName(caller.tenant(), text);
        List<String> statuses = queryList(exchange, "statuses");
        List<String> tags = queryList(exchange, "tags");
        Page<Build> page = builds.list(
                caller.tenant(),
                Optional.of(name),
                E2bJson.query(exchange.request(), "nextToken"),
                E2bJson.limit(exchange.request()));
        List<TaggedBuild> items = page.items().stream()
                .filter(build -> statuses.isEmpty() || statuses.contains(TemplateDocuments.status(build)))
                .filter(build -> tags.isEmpty() || tagsOf(build).stream().anyMatch(tags::contains))
                .map(build -> new TaggedBuild(TemplateDocuments.build(build), tagsOf(build)))
                .toList();
        return E2bJson.page(exchange, items, page.next());
    }

    private static List<String> queryList(HttpExchange exchange, String name) {
        return E2bJson.query(exchange.request(), name)
                .map(text -> List.of(text.split(",", -1)))
                .orElse(List.of());
    }

    private List<String> tagsOf(Build build) {
        return templates.tagsOf(caller.tenant(), build.template()).stream()
                .map(TemplateService.Tagged::template)
                .filter(template -> build.id().equals(template.build()))
                .map(template -> template.reference().tag())
                .toList();
    }

    /** Snapshots are deleted through this route too. */
    @DELETE
    @Path("{name}")
    @E2bOperation(E2bOperation.TEMPLATE)
    public void delete(@PathParam("name") String text) {
        Optional<String> name = TemplateReference.tryParse(caller.tenant(), E2bSandboxResource.untagged(text))
                .map(TemplateReference::toString)
                .filter(templates.names(caller.tenant())::contains);
        if (name.isPresent()) {
            builds.deleteTemplate(caller.tenant(), name.get());
        } else {
            snapshots.delete(text);
        }
    }

    @GET
    @Path("{name}/tags")
    @E2bOperation(E2bOperation.TEMPLATE + "/tags")
    public List<TagInfo> listTags(@PathParam("name") String name) {
        return templates.tagsOf(caller.tenant(), templates.requireName(caller.tenant(), name)).stream()
                .map(tag -> new TagInfo(
                        tag.template().reference().tag(),
                        BuildIds.toWire(tag.template().build()),
                        requireNonNullElse(tag.movedAt(), Instant.EPOCH)))
                .toList();
    }

    @POST
    @Path("tags")
    @ResponseStatus(201)
    @E2bOperation("/templates/tags")
    public AssignedTags tag(NewTags body) {
        String target = BuildIds.inReference(E2bRequest.required("target", body.target));
        List<String> tags = requireNonNullElse(body.tags, List.of());
        return new AssignedTags(
                BuildIds.toWire(templates.tag(caller.tenant(), target, tags).build()), tags);
    }

    @DELETE
    @Path("tags")
    @E2bOperation("/templates/tags")
    public void untag(TagRemoval body) {
        String name = templates.requireName(caller.tenant(), E2bRequest.required("name", body.name));
        templates.untag(caller.tenant(), name, requireNonNullElse(body.tags, List.of()));
    }

    private TemplateDocuments.TemplateSummary describe(String name) {
        return TemplateDocuments.template(
                name,
                builds.of(caller.tenant(), name),
                templates.find(new TemplateReference(caller.tenant(), name, TemplateReference.DEFAULT_TAG)));
    }
}
