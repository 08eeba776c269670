package dev.firepit.base.settings;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;

import dev.firepit.base.error.FirepitException;
import io.smallrye.config.EnvConfigSource;
import io.smallrye.config.PropertiesConfigSource;
import io.smallrye.config.SmallRyeConfigBuilder;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The values of all settings. In order of precedence they come from the environment, the settings file, a host image's
 * defaults file, systemd's credentials and the built-in defaults.
 */
public final class Settings {
    private static final String FILE_VARIABLE = "FIREPIT_CONFIG";
    private static final String DEFAULT_FILE = "/etc/firepit/firepit.properties";

    private static final Path HOST_IMAGE_FILE = Path.of("/usr/lib/firepit/defaults.properties");
    private static final Pattern PROFILE_KEY =
            Pattern.compile("firepit\\.egress\\.profile\\.([a-z0-9-]+)\\.(allow|deny)");
    private static final Pattern PROFILE_VARIABLE = Pattern.compile("FIREPIT_EGRESS_PROFILE_([A-Z0-9_]+)_(ALLOW|DENY)");

    /** The text of a network profile's two settings. */
    public record Profile(String allow, String deny) {}

    private final Map<Setting, String> values;
    private final Map<String, Profile> profiles;

    private Settings(Map<Setting, String> values, Map<String, Profile> profiles) {
        this.values = values;
        this.profiles = profiles;
    }

    public static Settings load() {
        return from(System.getenv());
    }

    public static Settings from(Map<String, String> environment) {
        var file = new HashMap<>(SystemdCredentials.read(environment));
        for (Path path : files(environment)) {
            file.putAll(SettingsFile.read(path, Settings::isKnown));
        }
        var config = new SmallRyeConfigBuilder()
                .withSources(new EnvConfigSource(environment, EnvConfigSource.ORDINAL))
                .withSources(new PropertiesConfigSource(file, "settings file", 250))
                .build();
        var values = new EnumMap<Setting, String>(Setting.class);
        for (var setting : Setting.values()) {
            String value = config.getConfigValue(setting.key()).getValue();
            values.put(setting, value == null || value.isBlank() ? setting.defaultValue() : value.strip());
        }
        var profiles = new TreeMap<String, Profile>();
        file.forEach((key, value) -> addToProfile(profiles, PROFILE_KEY.matcher(key), value));
        environment.forEach((name, value) -> addToProfile(profiles, PROFILE_VARIABLE.matcher(name), value));
        return new Settings(values, profiles);
    }

    private static void addToProfile(Map<String, Profile> profiles, Matcher key, String value) {
        if (key.matches()) {
            String name = key.group(1).toLowerCase(Locale.ROOT).replace('_', '-');
            Profile old = profiles.getOrDefault(name, new Profile("", ""));
            boolean allow = key.group(2).equalsIgnoreCase("allow");
            profiles.put(name, allow ? new Profile(value, old.deny) : new Profile(old.allow, value));
        }
    }

    /** Returns the settings files. A later file overrides an earlier one. */
    private static List<Path> files(Map<String, String> environment) {
        String named = environment.get(FILE_VARIABLE);
        return named != null
                ? List.of(Path.of(named))
                : Stream.of(HOST_IMAGE_FILE, Path.of(DEFAULT_FILE))
                        .filter(Files::isReadable)
                        .toList();
    }

    private static boolean isKnown(String key) {
        return Arrays.stream(Setting.values()).anyMatch(setting -> setting.key().equals(key))
                || PROFILE_KEY.matcher(key).matches();
    }

    /** Checks every numeric setting up front, because a wrong one would otherwise be found only when it is used. */
    public void checkNumbers() {
        Arrays.stream(Setting.values())
                .filter(setting -> setting.min().isPresent())
                .forEach(this::integer);
        positive(Setting.MEMORY_OVERCOMMIT);
    }

    public Settings with(Setting setting, String value) {
        var changed = new EnumMap<>(values);
        changed.put(setting, value);
        return new Settings(changed, profiles);
    }

    /** Returns the network profiles by name. */
    public Map<String, Profile> profiles() {
        return Collections.unmodifiableMap(profiles);
    }

    public boolean flag(Setting setting) {
        if (!text(setting).matches("(?i)true|false")) {
            throw refuse(setting, "true or false");
        }
        return Boolean.parseBoolean(text(setting));
    }

    public String text(Setting setting) {
        return values.getOrDefault(setting, "");
    }

    public Optional<String> optional(Setting setting) {
        return Optional.of(text(setting)).filter(value -> !value.isEmpty());
    }

    public Path path(Setting setting) {
        try {
            return Path.of(text(setting)).toAbsolutePath().normalize();
        } catch (InvalidPathException e) {
            throw refuse(setting, "a path in this locale's characters, or set LC_ALL=C.UTF-8");
        }
    }

    public int integer(Setting setting) {
        int min = setting.min().orElseThrow();
        try {
            int value = Integer.parseInt(text(setting));
            if (value >= min) {
                return value;
            }
        } catch (NumberFormatException e) {
            // Refused below, like a number out of range.
        }
        throw refuse(setting, "a whole number of at least " + min);
    }

    public double positive(Setting setting) {
        if (text(setting).matches("\\d+(\\.\\d+)?") && Double.parseDouble(text(setting)) > 0) {
            return Double.parseDouble(text(setting));
        }
        throw refuse(setting, "a number above 0");
    }

    public FirepitException refuse(Setting setting, String wanted) {
        return new FirepitException(
                BAD_SETTING,
                "%s (%s) is '%s'; set it to %s".formatted(setting.variable(), setting.key(), text(setting), wanted));
    }
}
