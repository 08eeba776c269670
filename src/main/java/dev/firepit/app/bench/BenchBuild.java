package dev.firepit.app.bench;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.template.BuildDocument;
import dev.firepit.http.api.template.NewBuild;
import org.jspecify.annotations.Nullable;

/** Builds a template through the API, and returns once it is ready. */
final class BenchBuild {
    private BenchBuild() {}

    static void ofDockerfile(ApiClient api, String template, String dockerfile, @Nullable String context) {
        build(api, buildRequest(template, null, dockerfile, context));
    }

    static void ofArchive(ApiClient api, String template, String upload) {
        build(api, buildRequest(template, upload, null, null));
    }

    private static NewBuild buildRequest(
            String template, @Nullable String archive, @Nullable String dockerfile, @Nullable String context) {
        return new NewBuild(
                template,
                null,
                null,
                archive,
                dockerfile,
                context,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null);
    }

    private static void build(ApiClient api, NewBuild request) {
        String route = "/builds/"
                + api.post("/builds", request, BuildDocument.class).document().id();
        try (var events = api.getEvents(route + "/log/follow")) {
            events.forEachLine(BuildDocument.Line.class, _ -> {});
        }
        String failure = api.get(route, BuildDocument.class).document().failure();
        if (failure != null) {
            throw new FirepitException(BUILD_FAILED, "the benchmark's build failed: " + failure);
        }
    }
}
