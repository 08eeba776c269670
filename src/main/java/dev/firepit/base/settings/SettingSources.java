package dev.firepit.base.settings;

import io.smallrye.config.EnvConfigSource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Gathers the text of every setting. In order of precedence it comes from the environment, the settings file, a host
 * image's defaults file and systemd's credentials.
 */
final class SettingSources {
    private static final String FILE_VARIABLE = "FIREPIT_CONFIG";
    private static final Path DEFAULT_FILE = Path.of("/etc/firepit/firepit.properties");
    private static final Path HOST_IMAGE_FILE = Path.of("/usr/lib/firepit/defaults.properties");
    private static final Pattern PROFILE_KEY =
            Pattern.compile("firepit\\.egress\\.profile\\.[a-z0-9-]+\\.(allow|deny)");
    private static final Pattern PROFILE_VARIABLE = Pattern.compile("FIREPIT_EGRESS_PROFILE_([A-Z0-9_]+)_(ALLOW|DENY)");

    private SettingSources() {}

    /** Returns the values by key. */
    static Map<String, String> read(Map<String, String> environment) {
        var values = new HashMap<>(SystemdCredentials.read(environment));
        for (Path file : files(environment)) {
            values.putAll(SettingsFile.read(file, SettingSources::isKnown));
        }
        var variables = new EnvConfigSource(environment, EnvConfigSource.ORDINAL);
        for (var setting : SettingDefinition.ALL) {
            String value = variables.getValue(setting.key());
            if (value != null) {
                values.put(setting.key(), value);
            }
        }
        environment.forEach((name, value) -> {
            Matcher profile = PROFILE_VARIABLE.matcher(name);
            if (profile.matches()) {
                String rest = profile.group(1).replace('_', '-') + "." + profile.group(2);
                values.put("firepit.egress.profile." + rest.toLowerCase(Locale.ROOT), value);
            }
        });
        values.replaceAll((_, value) -> value.strip());
        return values;
    }

    /** Returns the settings files. A later file overrides an earlier one. */
    private static List<Path> files(Map<String, String> environment) {
        String named = environment.get(FILE_VARIABLE);
        return named != null
                ? List.of(Path.of(named))
                : Stream.of(HOST_IMAGE_FILE, DEFAULT_FILE)
                        .filter(Files::isReadable)
                        .toList();
    }

    private static boolean isKnown(String key) {
        return SettingDefinition.find(key).isPresent()
                || PROFILE_KEY.matcher(key).matches();
    }
}
