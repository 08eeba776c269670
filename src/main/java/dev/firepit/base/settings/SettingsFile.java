package dev.firepit.base.settings;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads {@code key=value} lines as they are typed. Java's own reader would keep quotes and eat backslashes. */
public final class SettingsFile {
    private static final Pattern LINE =
            Pattern.compile("([\\w.-]+)\\s*[=:]\\s*(?:\"(.*?)\"|'(.*?)'|(?![\"'\\s])(.*?))(?:\\s+#.*)?");

    private SettingsFile() {}

    static Map<String, String> read(Path file, Predicate<String> isKnown) {
        var values = new HashMap<String, String>();
        List<String> lines = lines(file);
        for (int number = 1; number <= lines.size(); number++) {
            String line = lines.get(number - 1)
                    .replace("\uFEFF", "")
                    .replace('\u00a0', ' ')
                    .strip();
            if (line.isEmpty() || line.startsWith("#")) {
                continue;
            }
            Matcher parts = LINE.matcher(line);
            if (!parts.matches()) {
                throw refuse(file, number, "isn't key=value, or has a quote that isn't closed");
            }
            String key = parts.group(1);
            if (!isKnown.test(key)) {
                throw refuse(
                        file, number, "names an unknown setting, %s; see docs/reference/settings.md".formatted(key));
            }
            String value = requireNonNullElse(
                    parts.group(2), requireNonNullElse(parts.group(3), String.valueOf(parts.group(4))));
            if (key.matches(".*[.-](dir|file|sources)") && !value.isEmpty() && !value.startsWith("/")) {
                throw refuse(file, number, "must give %s as a path that starts with /".formatted(key));
            }
            if (values.put(key, value) != null) {
                throw refuse(file, number, "sets %s again; keep one of the lines".formatted(key));
            }
        }
        return values;
    }

    /** Reads a file that holds one value and nothing else, such as a key. */
    public static String readValue(Path file) {
        try {
            return Files.readString(file).replace("\uFEFF", "").strip();
        } catch (IOException e) {
            throw new FirepitException(BAD_SETTING, "%s must be readable, and hold UTF-8 text".formatted(file), e);
        }
    }

    private static List<String> lines(Path file) {
        try {
            return Files.readAllLines(file);
        } catch (IOException e) {
            throw new FirepitException(
                    BAD_SETTING, "the settings file %s must exist and hold UTF-8 key=value lines".formatted(file), e);
        }
    }

    private static FirepitException refuse(Path file, int line, String problem) {
        return new FirepitException(BAD_SETTING, "line %d of %s %s".formatted(line, file, problem));
    }
}
