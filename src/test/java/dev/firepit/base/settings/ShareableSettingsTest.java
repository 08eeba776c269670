package dev.firepit.base.settings;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ShareableSettingsTest {
    private static ShareableSettings of(Map<String, String> variables) {
        var environment = new HashMap<>(variables);
        environment.put("FIREPIT_CONFIG", "/dev/null");
        return new ShareableSettings(Settings.from(environment));
    }

    @Test
    void onlyChangedSettingsAreListedAndPrivateOnesAreHidden() {
        assertThat(of(Map.of(
                                "FIREPIT_VMM", "qemu",
                                "FIREPIT_DOMAIN", "localhost",
                                "FIREPIT_DATA_DIR", "/srv/firepit",
                                "FIREPIT_EVENTS_KEPT", "7",
                                "FIREPIT_API_KEY", "k",
                                "FIREPIT_MASTER_KEY_FILE", "/GFzdGVkIGtleQ==",
                                "FIREPIT_AUDIT_LINES", "a pasted password"))
                        .changed())
                .containsOnly(
                        entry("firepit.vmm", "qemu"),
                        entry("firepit.data-dir", "/srv/firepit"),
                        entry("firepit.events.kept", "7"),
                        entry("firepit.api-key", "(hidden)"),
                        entry("firepit.master-key-file", "(hidden)"),
                        entry("firepit.audit.lines", "(hidden)"));
    }

    @Test
    void noTextSettingWithoutADefaultIsShownOrQuoted() {
        var optionalTexts = SettingDefinition.ALL.stream()
                .filter(setting ->
                        setting.type() == String.class && setting.defaultValue().isEmpty())
                .toList();
        assertThat(optionalTexts).extracting(SettingDefinition::key).contains("firepit.s3.secret-access-key");
        for (SettingDefinition setting : optionalTexts) {
            ShareableSettings settings = of(Map.of(setting.variable(), "hunter2"));
            assertThat(settings.changed()).containsOnly(entry(setting.key(), "(hidden)"));
            assertThat(settings.redact("it is 'hunter2'")).isEqualTo("it is '(hidden)'");
        }
    }

    @Test
    void aValueThatContainsAnotherIsHiddenWhole() {
        ShareableSettings settings = of(Map.of("FIREPIT_API_KEY", "abcd", "FIREPIT_DATABASE_URL", "abcd-and-more"));
        assertThat(settings.redact("abcd-and-more, abcd")).isEqualTo("(hidden), (hidden)");
    }

    @Test
    void theCredentialsOfAnyUrlAreHidden() {
        assertThat(of(Map.of()).redact("couldn't reach http://me:p@ss/word@proxy.example:3128 or https://example.com"))
                .isEqualTo("couldn't reach http://(hidden)@proxy.example:3128 or https://example.com");
    }
}
