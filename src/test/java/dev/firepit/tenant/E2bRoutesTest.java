package dev.firepit.tenant;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class E2bRoutesTest {
    @Test
    void theWalkHasACallForEveryRouteOfTheDoor() throws IOException {
        String door = Files.readString(Path.of("src/main/java/dev/firepit/e2b/ControlDoor.java"));
        var methods = Pattern.compile("\\(\\s*\"(GET|POST|PUT|PATCH|DELETE)\",")
                .matcher(door)
                .results()
                .map(found -> found.group(1))
                .toList();
        assertThat(E2bRoutes.ALL).map(E2bRoutes.Route::method).isEqualTo(methods);
    }
}
