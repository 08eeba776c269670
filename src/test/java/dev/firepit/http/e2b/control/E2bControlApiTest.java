package dev.firepit.http.e2b.control;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.firepit.http.core.TargetHost;
import jakarta.ws.rs.HttpMethod;
import jakarta.ws.rs.Path;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A fleet picks a request's host before Quarkus picks its resource, so the two must agree on every route. */
class E2bControlApiTest {
    /** Routes that need nothing but the catalog, or that pick their hosts once they have read the request. */
    private static final Set<String> ON_ANY_HOST = Set.of(
            "GET /sandboxes",
            "POST /sandboxes",
            "GET /v2/sandboxes",
            "POST /v2/sandboxes",
            "GET /snapshots",
            "GET /events/sandboxes",
            "GET /events/sandboxes/{id}",
            "GET /events/webhooks",
            "POST /events/webhooks",
            "GET /events/webhooks/{id}",
            "PATCH /events/webhooks/{id}",
            "DELETE /events/webhooks/{id}",
            "GET /secrets",
            "POST /secrets",
            "GET /secrets/{id}",
            "POST /secrets/{id}",
            "DELETE /secrets/{id}",
            "GET /volumes",
            "GET /volumes/{id}",
            "GET /templates",
            "GET /v2/templates",
            "GET /v2/templates/{name}",
            "GET /templates/aliases/{name}",
            "GET /templates/{name}/builds",
            "GET /templates/{name}/tags",
            "POST /templates/tags",
            "DELETE /templates/tags");

    private static final Map<String, TargetHost> OTHERS = Map.of(
            // No sandbox has this id, so the host that receives the call serves it.
            "GET /sandboxes/metrics", new TargetHost.SandboxOwner("metrics"),
            "POST /volumes", new TargetHost.NewVolumeHome(DEFAULT),
            "DELETE /volumes/{id}", new TargetHost.VolumeHomeById(DEFAULT, "id"),
            "POST /v3/templates", new TargetHost.Builder(DEFAULT),
            "GET /templates/{name}/files/{hash}", new TargetHost.Builder(DEFAULT),
            "POST /v2/templates/{name}/builds/{id}", new TargetHost.BuildOwner(DEFAULT, "id"),
            "GET /templates/{name}/builds/{id}/status", new TargetHost.BuildOwner(DEFAULT, "id"),
            "DELETE /templates/{name}", new TargetHost.TemplateBuildOwner(DEFAULT, "name"));

    @Test
    void everyRouteGoesToItsSandboxsHostUnlessItIsListedHere() {
        List<String> routes = new ClassFileImporter()
                .importPackagesOf(E2bControlApi.class).stream()
                        .filter(type -> type.isAnnotatedWith(Path.class))
                        .map(JavaClass::reflect)
                        .flatMap(resource -> Stream.of(resource.getDeclaredMethods()))
                        .flatMap(E2bControlApiTest::routesOf)
                        .toList();

        assertThat(routes).containsAll(ON_ANY_HOST).containsAll(OTHERS.keySet());
        assertThat(routes).allSatisfy(route -> {
            TargetHost expected = ON_ANY_HOST.contains(route)
                    ? TargetHost.ANY_HOST
                    : OTHERS.getOrDefault(route, new TargetHost.SandboxOwner("id"));
            assertThat(E2bControlApi.targetHost(route.replaceAll("[{}]", ""), DEFAULT))
                    .as(route)
                    .isEqualTo(expected);
        });
    }

    private static Stream<String> routesOf(Method method) {
        Path own = method.getAnnotation(Path.class);
        String path =
                method.getDeclaringClass().getAnnotation(Path.class).value() + (own == null ? "" : "/" + own.value());
        return Stream.of(method.getAnnotations())
                .flatMap(annotation ->
                        Stream.ofNullable(annotation.annotationType().getAnnotation(HttpMethod.class)))
                .map(verb -> verb.value() + " " + path);
    }
}
