package dev.firepit.build.dockerfile;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.stream.Collectors;

/** A path on the first line, then an ignore file. */
public final class IgnoreTarget implements FuzzTarget {
    // The cost is the path's length times the file's. Only the file's length is untrusted, so the path is kept short.
    private static final int MAX_PATH_LENGTH = 64;

    @Override
    public Sample sample(SeededRandom random) {
        List<String> names = random.listOf(1, 4, random::word);
        boolean takenBack = random.nextBoolean();
        String text = "%s\n# why\n%s\n%s"
                .formatted(
                        String.join("/", names),
                        matchingPattern(names, random),
                        (takenBack ? "!" : "!9") + matchingPattern(names, random));
        return new Sample(text.getBytes(UTF_8), List.of(!takenBack));
    }

    /** A pattern that matches the path. */
    private static String matchingPattern(List<String> names, SeededRandom random) {
        return names.stream()
                .map(name -> random.pick("", "**/")
                        + random.pick(name.substring(0, 1), "?", "*", "[a-z]", "[^0-9]")
                        + random.pick(name.substring(1), "*"))
                .collect(Collectors.joining("/"));
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        String[] parts = new String(in.readAllBytes(), UTF_8).split("\n", 2);
        String path = parts[0].substring(0, Math.min(parts[0].length(), MAX_PATH_LENGTH));
        var rules = new IgnoreRules(parts[parts.length - 1]);
        boolean ignored = rules.ignores(path);
        List<String> names = Glob.partsOf(path);
        if (!ignored && names.size() > 1) {
            String folder = String.join("/", names.subList(0, names.size() - 1));
            assertThat(rules.ignores(folder) && !rules.mayReincludeFrom(folder))
                    .as("a walk would skip the folder of %s, which isn't ignored", path)
                    .isFalse();
        }
        return List.of(ignored);
    }

    @Override
    public List<String> dictionary() {
        return List.of("*", "**/", "*a", "?", "[", "[^", "]", "-", "\\", "/", "../", "\n", "\n!", "\n!a");
    }
}
