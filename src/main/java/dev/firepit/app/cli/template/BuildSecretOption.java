package dev.firepit.app.cli.template;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.base.error.FirepitException;
import dev.firepit.build.jobs.BuildSecrets;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads {@code --build-secret}, which is written as the {@code --secret} of {@code docker build}. */
final class BuildSecretOption {
    private static final String NAME = "--build-secret";

    private BuildSecretOption() {}

    /** Returns each secret's value by its id. {@code environment} looks up a variable of this process. */
    static Map<String, byte[]> read(List<String> options, Function<String, @Nullable String> environment) {
        var secrets = new LinkedHashMap<String, byte[]>();
        for (String option : options) {
            Map<String, String> fields = fieldsOf(option);
            String id = fields.getOrDefault("id", "");
            if (secrets.put(id, valueOf(id, fields, environment)) != null) {
                throw FirepitException.invalid(NAME, "'%s' is given twice; leave one out".formatted(id));
            }
        }
        return secrets;
    }

    /** No message repeats the option, since someone may have put the value itself there. */
    private static Map<String, String> fieldsOf(String option) {
        var fields = new HashMap<String, String>();
        for (String field : option.split(",", -1)) {
            String[] pair = field.split("=", 2);
            fields.put(
                    pair[0].toLowerCase(Locale.ROOT).replaceFirst("^source$", "src"), pair.length == 2 ? pair[1] : "");
        }
        if (!fields.containsKey("id")
                || fields.containsValue("")
                || !Set.of("id", "src", "env", "type").containsAll(fields.keySet())
                || !fields.getOrDefault("type", "file").matches("file|env")
                || (fields.containsKey("src") && fields.containsKey("env"))) {
            throw FirepitException.invalid(
                    NAME, "write id=ID,src=FILE or id=ID,env=VARIABLE, which keeps the value out of the argument list");
        }
        return fields;
    }

    /** With only an id, the value comes from the variable of that name if it is set, and otherwise from that file. */
    private static byte[] valueOf(
            String id, Map<String, String> fields, Function<String, @Nullable String> environment) {
        String source = fields.getOrDefault("env", fields.getOrDefault("src", id));
        boolean fromVariable = fields.containsKey("env")
                || "env".equals(fields.get("type"))
                || (fields.size() == 1 && environment.apply(id) != null);
        if (fromVariable) {
            String value = environment.apply(source);
            if (value == null) {
                throw FirepitException.invalid(NAME, "the variable for '%s' isn't set; export it".formatted(id));
            }
            return value.getBytes(UTF_8);
        }
        // A shell doesn't expand a tilde in the middle of a word.
        String home = environment.apply("HOME");
        Path file = home != null && source.startsWith("~/") ? Path.of(home, source.substring(2)) : Path.of(source);
        try (InputStream content = Files.newInputStream(file)) {
            return content.readNBytes(BuildSecrets.MAX_BYTES + 1);
        } catch (IOException e) {
            throw LocalFileError.couldNot("read the build secret '%s'".formatted(id), e);
        }
    }
}
