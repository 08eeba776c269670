package dev.firepit.app.cli.options;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.base.error.FirepitException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Reads the repeatable {@code KEY=VALUE} options. */
public final class KeyValueOptions {
    private KeyValueOptions() {}

    /** A bare name takes its value from this process, which keeps a secret out of the argument list. */
    public static Map<String, String> env(String option, List<String> words) {
        var env = new LinkedHashMap<String, String>();
        for (String word : words) {
            String inherited = word.contains("=") ? null : System.getenv(word);
            if (inherited == null) {
                put(env, word, option, "KEY=VALUE, or the name of a variable that is set here");
            } else {
                env.put(word, inherited);
            }
        }
        return env;
    }

    public static Map<String, String> labels(List<String> words) {
        return pairs("--label", words);
    }

    public static Map<String, String> pairs(String option, List<String> words) {
        var pairs = new LinkedHashMap<String, String>();
        words.forEach(word -> put(pairs, word, option, "KEY=VALUE"));
        return pairs;
    }

    /** The labels that a selection must all have. */
    public static Map<String, String> labelFilter(List<String> words) {
        Map<String, String> labels = labels(words);
        if (labels.size() < words.stream().distinct().count()) {
            throw FirepitException.invalid("--label", "a key has one value; give each key once");
        }
        return labels;
    }

    /** The query that selects sandboxes with all these labels; empty if there are none. */
    public static String labelQuery(List<String> words) {
        return labelFilter(words).entrySet().stream()
                .map(label -> route("label=%s", label.getKey() + "=" + label.getValue()))
                .collect(Collectors.joining("&", words.isEmpty() ? "" : "?", ""));
    }

    private static void put(Map<String, String> into, String word, String option, String wanted) {
        int split = word.indexOf('=');
        if (split < 1) {
            throw FirepitException.invalid(option, "got '%s'; write %s".formatted(word, wanted));
        }
        into.put(word.substring(0, split), word.substring(split + 1));
    }
}
