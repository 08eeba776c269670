package dev.firepit.build.dockerfile;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static java.util.Map.entry;

import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the value of a {@code --mount}, which is a line of CSV whose fields are {@code key=value}. */
final class MountOptions {
    private static final Map<String, String> ALIASES = Map.ofEntries(
            entry("src", "source"),
            entry("dst", "target"),
            entry("destination", "target"),
            entry("ro", "readonly"),
            entry("rw", "readwrite"));
    private static final Set<String> SWITCHES = Set.of("readonly", "readwrite", "required");
    private static final Set<String> FOR_ALL_TYPES =
            Set.of("type", "target", "source", "from", "id", "env", "readonly", "readwrite");
    private static final Map<String, Set<String>> FOR_ONE_TYPE = Map.of(
            "bind", Set.of(),
            "cache", Set.of("sharing", "mode", "uid", "gid"),
            "tmpfs", Set.of("size"),
            "secret", Set.of("required", "mode", "uid", "gid"),
            "ssh", Set.of("required", "mode", "uid", "gid"));
    private static final Pattern SIZE =
            Pattern.compile("(\\d{1,18}(?:\\.\\d{1,18})?) ?(?:([kmgtp])(?:i?b)?|b)?", Pattern.CASE_INSENSITIVE);

    private final Map<String, String> values = new LinkedHashMap<>();

    /** Refuses a field that is wrong whatever the variables hold. */
    MountOptions(String text, UnaryOperator<String> expand) {
        for (String field : fields(text)) {
            String[] pair = field.split("=", 2);
            String written = pair[0].toLowerCase(Locale.ROOT);
            String key = ALIASES.getOrDefault(written, written);
            if (pair.length == 1 && !SWITCHES.contains(key)) {
                throw refuse("'%.40s' in --mount must be KEY=VALUE".formatted(field));
            }
            if (key.startsWith("read")) {
                values.keySet().removeAll(Set.of("readonly", "readwrite"));
            }
            values.put(key, pair.length == 1 ? "true" : expand.apply(pair[1]));
        }
    }

    private static List<String> fields(String text) {
        var fields = new ArrayList<String>();
        var field = new StringBuilder();
        boolean quoted = false;
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            if (next == '"' && quoted && text.startsWith("\"", i + 1)) {
                field.append(text.charAt(++i));
            } else if (next == '"' && (quoted || field.isEmpty())) {
                quoted = !quoted;
            } else if (next == ',' && !quoted) {
                fields.add(field.toString());
                field.setLength(0);
            } else {
                field.append(next);
            }
        }
        fields.add(field.toString());
        return fields;
    }

    /** {@code origins} resolves the name in a {@code from}. */
    Mount toMount(Function<String, FileOrigin> origins) {
        String type = text("type").orElse("bind").toLowerCase(Locale.ROOT);
        requireKnownKeys(type);
        Optional<FileOrigin> from = text("from").map(origins);
        String source = Glob.resolve("/", text("source").orElse("/"));
        return switch (type) {
            case "bind" -> new Mount.Bind(target(), isReadOnly(true), from.orElseGet(FileOrigin.Context::new), source);
            case "cache" ->
                new Mount.Cache(
                        target(),
                        isReadOnly(false),
                        text("id").orElseGet(this::cleanTarget),
                        from.orElse(null),
                        source,
                        permissions(0755),
                        isLocked());
            case "tmpfs" -> new Mount.Tmpfs(target(), isReadOnly(false), bytes());
            case "secret" -> secret();
            default -> ssh();
        };
    }

    private void requireKnownKeys(String type) {
        Set<String> own = FOR_ONE_TYPE.get(type);
        if (own == null) {
            throw refuse("there is no mount of type '%.40s'; use %s"
                    .formatted(type, String.join(", ", new TreeSet<>(FOR_ONE_TYPE.keySet()))));
        }
        for (String key : values.keySet()) {
            if (!FOR_ALL_TYPES.contains(key) && !own.contains(key)) {
                throw refuse("a %s mount has no option '%.40s'; check its name and the type".formatted(type, key));
            }
        }
    }

    private Mount secret() {
        if (text("from").isPresent()
                || (text("id").isPresent() && text("source").isPresent())) {
            throw refuse("a secret mount takes only an id; send its value with --build-secret");
        }
        String id = text("id")
                .or(() -> text("source"))
                .or(() -> text("target").map(MountOptions::lastName))
                .orElseThrow(() -> refuse("a secret mount needs an id or a target"));
        String variable = values.containsKey("env") ? text("env").orElse(id) : null;
        String usualPath = variable == null ? "/run/secrets/" + lastName(id) : null;
        return new Mount.BuildSecret(
                id, text("target").isPresent() ? target() : usualPath, variable, permissions(0400), isOn("required"));
    }

    private Mount ssh() {
        if (isOn("required")) {
            throw refuse(
                    "a build can't use an SSH agent; mount a key with type=secret, and send it with --build-secret");
        }
        return new Mount.Ssh();
    }

    private static String lastName(String path) {
        List<String> parts = Glob.partsOf(path);
        return parts.isEmpty() ? path : parts.getLast();
    }

    Optional<String> writtenTarget() {
        return text("target");
    }

    private String target() {
        return writtenTarget().orElseThrow(() -> refuse("the mount needs a target"));
    }

    private String cleanTarget() {
        return (target().startsWith("/") ? "/" : "") + String.join("/", Glob.partsOf(target()));
    }

    private boolean isReadOnly(boolean usually) {
        return values.containsKey("readwrite")
                ? !isOn("readwrite")
                : values.containsKey("readonly") ? isOn("readonly") : usually;
    }

    private boolean isOn(String key) {
        return switch (values.getOrDefault(key, "false").toLowerCase(Locale.ROOT)) {
            case "true", "t", "1" -> true;
            case "false", "f", "0" -> false;
            default -> throw refuse("the mount's %s must be true or false".formatted(key));
        };
    }

    private boolean isLocked() {
        return switch (values.getOrDefault("sharing", "shared").toLowerCase(Locale.ROOT)) {
            case "locked" -> true;
            case "shared", "private" -> false;
            default -> throw refuse("the mount's sharing must be shared, private or locked");
        };
    }

    private Mount.Permissions permissions(int usualMode) {
        String mode = values.getOrDefault("mode", Integer.toOctalString(usualMode));
        if (!mode.matches("0{0,4}[0-7]{1,4}")) {
            throw refuse("the mount's mode must be octal, such as 0755");
        }
        return new Mount.Permissions(id("uid"), id("gid"), Integer.parseInt(mode, 8));
    }

    private long id(String key) {
        String id = values.getOrDefault(key, "0");
        if (!id.matches("\\d{1,10}") || Long.parseLong(id) >= 0xffff_ffffL) {
            throw refuse("the mount's %s must be a number, not '%.40s'".formatted(key, id));
        }
        return Long.parseLong(id);
    }

    private long bytes() {
        Matcher size = SIZE.matcher(values.getOrDefault("size", "0"));
        if (!size.matches()) {
            throw refuse("the mount's size must be a number of bytes, or have a unit, such as 64m");
        }
        int power = size.group(2) == null ? 0 : "kmgtp".indexOf(size.group(2).toLowerCase(Locale.ROOT)) + 1;
        return (long) Math.scalb(Double.parseDouble(size.group(1)), 10 * power);
    }

    private Optional<String> text(String key) {
        return Optional.ofNullable(values.get(key)).filter(value -> !value.isEmpty());
    }

    private static FirepitException refuse(String problem) {
        return new FirepitException(INVALID_REQUEST, problem);
    }
}
