package dev.firepit.base.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Generates the settings reference, and checks that the code names only settings that exist. */
class SettingsReferenceTest {
    private static final Path PAGE = Path.of("docs/reference/settings.md");
    private static final String MARKER = "<!-- The rest of this page is generated from the code. -->\n";

    @Test
    void theReferenceIsWhatTheCodeGenerates() throws IOException {
        String page = Files.readString(PAGE);
        assertThat(page).contains(MARKER);
        String generated = page.substring(0, page.indexOf(MARKER))
                + MARKER
                + SettingDefinition.GROUPS.stream()
                        .map(SettingsReferenceTest::section)
                        .collect(Collectors.joining());
        if (System.getenv("FIREPIT_TEST_REWRITE") != null) {
            Files.writeString(PAGE, generated);
        }
        assertThat(PAGE)
                .as("run this test with FIREPIT_TEST_REWRITE=1 to update the page")
                .hasContent(generated);
    }

    @Test
    void everySettingThatTheCodeNamesExists() throws IOException {
        var byName = Pattern.compile("[sS]ettings(?:\\(\\))?\\s*\\.(?:refuse|with)\\(\\s*\"([a-z0-9.-]+)\"");
        var byVariable = Pattern.compile("FIREPIT_[A-Z0-9_]+");
        var names = new ArrayList<String>();
        var variables = new ArrayList<String>();
        try (var files = Files.walk(Path.of("src/main/java"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                String source = Files.readString(file);
                byName.matcher(source).results().forEach(found -> names.add("firepit." + found.group(1)));
                byVariable.matcher(source).results().forEach(found -> variables.add(found.group()));
            }
        }
        // These are no settings of their own.
        variables.removeIf(name -> name.matches("FIREPIT_(CONFIG|EGRESS_PROFILE_|FAILED|INTERPRETER|PATH)"));

        assertThat(names)
                .isNotEmpty()
                .isSubsetOf(SettingDefinition.ALL.stream()
                        .map(SettingDefinition::key)
                        .toList());
        assertThat(variables)
                .isNotEmpty()
                .isSubsetOf(SettingDefinition.ALL.stream()
                        .map(SettingDefinition::variable)
                        .toList());
    }

    private static String section(Class<?> group) {
        String heading = "\n### %s\n\n| Variable | Key | Default | Meaning |\n|---|---|---|---|\n"
                .formatted(group.getAnnotation(Description.class).value());
        return SettingDefinition.ALL.stream()
                .filter(setting -> setting.group() == group)
                .map(setting -> "| `%s` | `%s` | %s | %s |\n"
                        .formatted(
                                setting.variable(),
                                setting.key(),
                                setting.defaultValue().isEmpty() ? "" : "`" + setting.defaultValue() + "`",
                                setting.description()))
                .collect(Collectors.joining("", heading, ""));
    }
}
