package dev.firepit.tenant;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaMethod;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.firepit.http.e2b.control.E2bOperation;
import jakarta.ws.rs.HttpMethod;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Keeps {@link E2bRoutes} complete, so that the isolation tests try every route of E2B's control plane. */
class E2bRoutesTest {
    @Test
    void everyRouteOfTheControlPlaneHasACall() {
        List<String> calls = E2bRoutes.ALL.stream()
                .map(route -> route.method() + " " + route.path().split("\\?", -1)[0])
                .toList();
        List<String> routes = new ClassFileImporter()
                .importPackagesOf(E2bOperation.class).stream()
                        .flatMap(type -> type.getMethods().stream())
                        .filter(method -> method.isMetaAnnotatedWith(HttpMethod.class))
                        .map(E2bRoutesTest::pattern)
                        .distinct()
                        .toList();
        assertThat(routes)
                .hasSameSizeAs(calls)
                .allSatisfy(route -> assertThat(calls).anyMatch(call -> call.matches(route)));
    }

    private static String pattern(JavaMethod route) {
        String method = route.getAnnotations().stream()
                .flatMap(annotation -> annotation.getRawType().tryGetAnnotationOfType(HttpMethod.class).stream())
                .findFirst()
                .orElseThrow()
                .value();
        return method + " " + route.getAnnotationOfType(E2bOperation.class).value();
    }
}
