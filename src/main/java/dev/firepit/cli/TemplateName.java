package dev.firepit.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.catalog.TenantId;
import dev.firepit.client.ApiClient;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.host.Ids;
import dev.firepit.template.Reference;
import java.util.Optional;
import java.util.stream.Stream;

/** {@code NAME}, {@code NAME:TAG} or {@code NAME:BUILD}, as typed. */
record TemplateName(Reference reference, boolean hasTag) {
    static TemplateName parse(String text) {
        return new TemplateName(Reference.parse(TenantId.EVERYONE, "NAME", text), text.contains(":"));
    }

    Optional<String> build() {
        return Optional.of(reference.tag()).filter(Ids::isWellFormed);
    }

    String route() {
        return ApiClient.route("/templates/%s", reference.name());
    }

    String tagRoute() {
        return route() + ApiClient.route("/tags/%s", reference.tag());
    }

    String buildsRoute() {
        return ApiClient.route("/builds?template=%s", reference.name());
    }

    /** The build that it names; for a name alone, the newest. */
    String findBuild(ApiClient api) {
        JsonNode template = api.get(route());
        Stream<JsonNode> found = hasTag && build().isEmpty()
                ? template.path("tags")
                        .valueStream()
                        .filter(tag -> tag.path("tag").asText().equals(reference.tag()))
                        .map(tag -> tag.path("build"))
                : api.getAll(buildsRoute()).stream()
                        .map(build -> build.path("id"))
                        .filter(id -> !hasTag || id.asText().equals(reference.tag()));
        return found.filter(JsonNode::isTextual)
                .map(JsonNode::asText)
                .findFirst()
                .orElseThrow(() -> new FirepitException(
                        ErrorCode.BUILD_NOT_FOUND,
                        "'%s' names no build; `%s` lists them"
                                .formatted(reference, Hint.command("template inspect " + reference.name()))));
    }
}
