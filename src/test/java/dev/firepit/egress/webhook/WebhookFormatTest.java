package dev.firepit.egress.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class WebhookFormatTest {
    @Test
    void aWebhookCanAskForEveryKindThatTheManualLists() throws IOException {
        List<String> kinds = Files.readAllLines(Path.of("docs/reference/observability.md")).stream()
                .dropWhile(line -> !line.startsWith("| Further kinds"))
                .takeWhile(line -> line.startsWith("|"))
                .flatMap(line -> Pattern.compile("`(\\w+)`")
                        .matcher(line.split("\\|", -1)[1])
                        .results())
                .map(found -> found.group(1))
                .toList();
        assertThat(WebhookFormat.STANDARD.checkKinds(kinds)).contains("resized");
    }

    @Test
    void eachOfE2bsTypesStandsForKindsThatExist() {
        assertThat(WebhookFormat.STANDARD.checkKinds(E2bEvents.kindsOf("types", List.of())))
                .contains("deleted");
    }
}
