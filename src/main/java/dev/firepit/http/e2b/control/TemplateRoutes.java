package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.catalog.Page;
import dev.firepit.build.jobs.Build;
import dev.firepit.build.jobs.BuildService;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finding, tagging and deleting templates. */
@Singleton
final class TemplateRoutes {
    private final TemplateService templates;
    private final BuildService builds;
    private final LifecycleRoutes states;

    TemplateRoutes(TemplateService templates, BuildService builds, LifecycleRoutes states) {
        this.templates = templates;
        this.builds = builds;
        this.states = states;
    }

    void list(HttpExchange exchange) {
        String after = E2bJson.query(exchange.request(), "nextToken").orElse("");
        List<String> names = templates.names(exchange.tenant()).stream()
                .sorted()
                .filter(name -> name.compareTo(after) > 0)
                .toList();
        int limit = E2bJson.query(exchange.request(), "limit").isPresent()
                ? Math.max(1, E2bJson.limit(exchange.request()))
                : names.size();
        E2bJson.sendPage(
                exchange,
                names.stream().limit(limit).map(name -> describe(exchange, name)),
                names.size() > limit ? names.get(limit - 1) : null);
    }

    void get(HttpExchange exchange, String name) {
        E2bJson.send(exchange, 200, describe(exchange, templates.requireName(exchange.tenant(), name)));
    }

    /** A name alone exists once any tag of it can be used. */
    void alias(HttpExchange exchange, String text) {
        Optional<TemplateReference> found = TemplateReference.tryParse(exchange.tenant(), BuildIds.inReference(text))
                .filter(reference -> text.contains(":")
                        ? templates.find(reference).isPresent()
                        : !templates.tagsOf(exchange.tenant(), reference.name()).isEmpty());
        E2bJson.send(
                exchange,
                200,
                TemplateDocuments.identity(found.orElseThrow(() -> TemplateService.notFound("alias", text))
                        .name()));
    }

    void listBuilds(HttpExchange exchange, String text) {
        String name = templates.requireName(exchange.tenant(), text);
        List<String> statuses = wanted(exchange, "statuses");
        List<String> tags = wanted(exchange, "tags");
        Page<Build> page = builds.list(
                exchange.tenant(),
                Optional.of(name),
                E2bJson.query(exchange.request(), "nextToken"),
                E2bJson.limit(exchange.request()));
        Stream<ObjectNode> items = page.items().stream()
                .filter(build -> statuses.isEmpty() || statuses.contains(TemplateDocuments.status(build)))
                .filter(build ->
                        tags.isEmpty() || tagsOf(exchange, build).stream().anyMatch(tags::contains))
                .map(build -> TemplateDocuments.build(build).set("tags", E2bJson.tree(tagsOf(exchange, build))));
        E2bJson.sendPage(exchange, items, page.next());
    }

    private static List<String> wanted(HttpExchange exchange, String name) {
        return E2bJson.query(exchange.request(), name)
                .map(text -> List.of(text.split(",", -1)))
                .orElse(List.of());
    }

    private List<String> tagsOf(HttpExchange exchange, Build build) {
        return templates.tagsOf(exchange.tenant(), build.template()).stream()
                .map(TemplateService.Tagged::template)
                .filter(template -> build.id().equals(template.build()))
                .map(template -> template.reference().tag())
                .toList();
    }

    /** Snapshots are deleted through this route too. */
    void delete(HttpExchange exchange, String text) {
        Optional<String> name = TemplateReference.tryParse(exchange.tenant(), SandboxRoutes.untagged(text))
                .map(TemplateReference::toString)
                .filter(templates.names(exchange.tenant())::contains);
        if (name.isPresent()) {
            builds.deleteTemplate(exchange.tenant(), name.get());
            E2bJson.sendNothing(exchange);
        } else {
            states.deleteSnapshot(exchange, text);
        }
    }

    void listTags(HttpExchange exchange, String name) {
        E2bJson.send(
                exchange,
                200,
                E2bJson.array(
                        templates.tagsOf(exchange.tenant(), templates.requireName(exchange.tenant(), name)).stream()
                                .map(tag -> E2bJson.object()
                                        .put("tag", tag.template().reference().tag())
                                        .put(
                                                "buildID",
                                                BuildIds.toWire(tag.template().build()))
                                        .put(
                                                "createdAt",
                                                requireNonNullElse(tag.movedAt(), Instant.EPOCH)
                                                        .toString()))));
    }

    void tag(HttpExchange exchange) {
        E2bFields body = E2bFields.of(exchange);
        String target = BuildIds.inReference(body.requiredText("target"));
        List<String> tags = body.texts("tags");
        body.refuseTheRest();
        E2bJson.send(
                exchange,
                201,
                E2bJson.object()
                        .put(
                                "buildID",
                                BuildIds.toWire(templates
                                        .tag(exchange.tenant(), target, tags)
                                        .build()))
                        .set("tags", E2bJson.tree(tags)));
    }

    void untag(HttpExchange exchange) {
        E2bFields body = E2bFields.of(exchange);
        String name = templates.requireName(exchange.tenant(), body.requiredText("name"));
        List<String> tags = body.texts("tags");
        body.refuseTheRest();
        templates.untag(exchange.tenant(), name, tags);
        E2bJson.sendNothing(exchange);
    }

    private ObjectNode describe(HttpExchange exchange, String name) {
        return TemplateDocuments.template(
                name,
                builds.of(exchange.tenant(), name),
                templates.find(new TemplateReference(exchange.tenant(), name, TemplateReference.DEFAULT_TAG)));
    }
}
