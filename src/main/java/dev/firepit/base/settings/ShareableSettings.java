package dev.firepit.base.settings;

import java.io.File;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Shows the settings without their secrets, for a report that leaves the host. It goes by type, so that a new setting
 * is safe without being listed: every text that has no default is private, and so is every value that isn't valid.
 */
public final class ShareableSettings {
    public static final String HIDDEN = "(hidden)";

    /** A shorter value can't be told from the words around it. */
    private static final int MIN_HIDDEN_LENGTH = 4;

    private static final Pattern URL_CREDENTIALS = Pattern.compile("(?<=://)\\S*@");

    private final Settings settings;

    public ShareableSettings(Settings settings) {
        this.settings = settings;
    }

    /** Returns the settings that differ from their defaults, by key. */
    public SortedMap<String, String> changed() {
        var shown = new TreeMap<String, String>();
        for (SettingDefinition setting : SettingDefinition.ALL) {
            if (!settings.text(setting).equals(setting.defaultValue())) {
                shown.put(setting.key(), isPrivate(setting) ? HIDDEN : redact(settings.text(setting)));
            }
        }
        return shown;
    }

    /** Removes the private settings' values from a message, and the user and password from every URL in it. */
    public String redact(String message) {
        // The longest comes first, since one value may be part of another.
        List<String> values = SettingDefinition.ALL.stream()
                .filter(this::isPrivate)
                .map(settings::text)
                .filter(value -> value.length() >= MIN_HIDDEN_LENGTH)
                .sorted(Comparator.comparingInt(String::length).reversed())
                .toList();
        String text = message;
        for (String value : values) {
            text = text.replace(value, HIDDEN);
        }
        return URL_CREDENTIALS.matcher(text).replaceAll(HIDDEN + "@");
    }

    private boolean isPrivate(SettingDefinition setting) {
        if (setting.type() == Path.class) {
            // A key that was pasted in place of its file's name may even start with a slash, but names no file.
            String path = settings.text(setting);
            return !path.startsWith("/") || (setting.key().endsWith("key-file") && !new File(path).exists());
        }
        return setting.type() == String.class
                ? setting.defaultValue().isEmpty()
                : setting.problemWith(settings.text(setting)).isPresent();
    }
}
