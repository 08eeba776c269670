package dev.firepit.e2b;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.build.Build;
import dev.firepit.build.Builds;
import dev.firepit.catalog.Page;
import dev.firepit.template.Reference;
import dev.firepit.template.Templates;
import dev.firepit.web.Exchange;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finding, tagging and deleting templates. */
@Singleton
final class TemplateRoutes {
    private final Templates templates;
    private final Builds builds;
    private final StateRoutes states;

    TemplateRoutes(Templates templates, Builds builds, StateRoutes states) {
        this.templates = templates;
        this.builds = builds;
        this.states = states;
    }

    void list(Exchange exchange) {
        String after = Wire.query(exchange.request(), "nextToken").orElse("");
        List<String> names = templates.names(exchange.tenant()).stream()
                .sorted()
                .filter(name -> name.compareTo(after) > 0)
                .toList();
        int limit = Wire.query(exchange.request(), "limit").isPresent()
                ? Math.max(1, Wire.limit(exchange.request()))
                : names.size();
        Wire.sendPage(
                exchange,
                names.stream().limit(limit).map(name -> describe(exchange, name)),
                names.size() > limit ? names.get(limit - 1) : null);
    }

    void get(Exchange exchange, String name) {
        Wire.send(exchange, 200, describe(exchange, templates.requireName(exchange.tenant(), name)));
    }

    /** A name alone exists once any tag of it can be used. */
    void alias(Exchange exchange, String text) {
        Optional<Reference> found = Reference.tryParse(exchange.tenant(), BuildIds.inReference(text))
                .filter(reference -> text.contains(":")
                        ? templates.find(reference).isPresent()
                        : !templates.tagsOf(exchange.tenant(), reference.name()).isEmpty());
        Wire.send(
                exchange,
                200,
                TemplateDocuments.identity(found.orElseThrow(() -> Templates.notFound("alias", text))
                        .name()));
    }

    void listBuilds(Exchange exchange, String text) {
        String name = templates.requireName(exchange.tenant(), text);
        List<String> statuses = wanted(exchange, "statuses");
        List<String> tags = wanted(exchange, "tags");
        Page<Build> page = builds.list(
                exchange.tenant(),
                Optional.of(name),
                Wire.query(exchange.request(), "nextToken"),
                Wire.limit(exchange.request()));
        Stream<ObjectNode> items = page.items().stream()
                .filter(build -> statuses.isEmpty() || statuses.contains(TemplateDocuments.status(build)))
                .filter(build ->
                        tags.isEmpty() || tagsOf(exchange, build).stream().anyMatch(tags::contains))
                .map(build -> TemplateDocuments.build(build).set("tags", Wire.tree(tagsOf(exchange, build))));
        Wire.sendPage(exchange, items, page.next());
    }

    private static List<String> wanted(Exchange exchange, String name) {
        return Wire.query(exchange.request(), name)
                .map(text -> List.of(text.split(",", -1)))
                .orElse(List.of());
    }

    private List<String> tagsOf(Exchange exchange, Build build) {
        return templates.tagsOf(exchange.tenant(), build.template()).stream()
                .map(Templates.Tagged::template)
                .filter(template -> build.id().equals(template.build()))
                .map(template -> template.reference().tag())
                .toList();
    }

    /** Snapshots are deleted through this route too. */
    void delete(Exchange exchange, String text) {
        Optional<String> name = Reference.tryParse(exchange.tenant(), SandboxRoutes.untagged(text))
                .map(Reference::toString)
                .filter(templates.names(exchange.tenant())::contains);
        if (name.isPresent()) {
            builds.deleteTemplate(exchange.tenant(), name.get());
            Wire.sendNothing(exchange);
        } else {
            states.deleteSnapshot(exchange, text);
        }
    }

    void listTags(Exchange exchange, String name) {
        Wire.send(
                exchange,
                200,
                Wire.array(templates.tagsOf(exchange.tenant(), templates.requireName(exchange.tenant(), name)).stream()
                        .map(tag -> Wire.object()
                                .put("tag", tag.template().reference().tag())
                                .put("buildID", BuildIds.toWire(tag.template().build()))
                                .put(
                                        "createdAt",
                                        requireNonNullElse(tag.movedAt(), Instant.EPOCH)
                                                .toString()))));
    }

    void tag(Exchange exchange) {
        Fields body = Fields.of(exchange);
        String target = BuildIds.inReference(body.requiredText("target"));
        List<String> tags = body.texts("tags");
        body.refuseTheRest();
        Wire.send(
                exchange,
                201,
                Wire.object()
                        .put(
                                "buildID",
                                BuildIds.toWire(templates
                                        .tag(exchange.tenant(), target, tags)
                                        .build()))
                        .set("tags", Wire.tree(tags)));
    }

    void untag(Exchange exchange) {
        Fields body = Fields.of(exchange);
        String name = templates.requireName(exchange.tenant(), body.requiredText("name"));
        List<String> tags = body.texts("tags");
        body.refuseTheRest();
        templates.untag(exchange.tenant(), name, tags);
        Wire.sendNothing(exchange);
    }

    private ObjectNode describe(Exchange exchange, String name) {
        return TemplateDocuments.template(
                name,
                builds.of(exchange.tenant(), name),
                templates.find(new Reference(exchange.tenant(), name, Reference.DEFAULT_TAG)));
    }
}
