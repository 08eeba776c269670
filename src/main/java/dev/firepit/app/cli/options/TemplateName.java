package dev.firepit.app.cli.options;

import dev.firepit.app.client.ApiClient;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.http.api.template.BuildDocument;
import dev.firepit.http.api.template.TemplateResource.TemplateDocument;
import dev.firepit.sandbox.template.TemplateReference;
import java.util.Optional;
import java.util.stream.Stream;

/** {@code NAME}, {@code NAME:TAG} or {@code NAME:BUILD}, as typed. */
public record TemplateName(TemplateReference reference, boolean hasTag) {
    public static TemplateName parse(String text) {
        return new TemplateName(TemplateReference.parse(TenantId.EVERYONE, "NAME", text), text.contains(":"));
    }

    public Optional<String> build() {
        return Optional.of(reference.tag()).filter(Ids::isWellFormed);
    }

    public String route() {
        return ApiClient.route("/templates/%s", reference.name());
    }

    public String tagRoute() {
        return route() + ApiClient.route("/tags/%s", reference.tag());
    }

    public String buildsRoute() {
        return ApiClient.route("/builds?template=%s", reference.name());
    }

    /** The build that it names; for a name alone, the newest. */
    public String findBuild(ApiClient api) {
        TemplateDocument template = api.get(route(), TemplateDocument.class).document();
        Stream<String> found = hasTag && build().isEmpty()
                ? template.tags().stream()
                        .filter(tag -> tag.tag().equals(reference.tag()))
                        .flatMap(tag -> Stream.ofNullable(tag.build()))
                : api.getAll(buildsRoute(), BuildDocument.class).stream()
                        .map(build -> build.document().id())
                        .filter(id -> !hasTag || id.equals(reference.tag()));
        return found.findFirst()
                .orElseThrow(() -> new FirepitException(
                        ErrorCode.BUILD_NOT_FOUND,
                        "'%s' names no build; `%s` lists them"
                                .formatted(reference, Hint.command("template inspect " + reference.name()))));
    }
}
