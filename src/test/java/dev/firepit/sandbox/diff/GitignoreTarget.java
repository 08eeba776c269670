package dev.firepit.sandbox.diff;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** Fuzzes the patterns of a {@code .gitignore}, against a path on which backtracking would take exponential time. */
public final class GitignoreTarget implements FuzzTarget {
    private static final String PATH = "/a/a/a/" + "a".repeat(200);

    @Override
    public Sample sample(SeededRandom random) {
        boolean matches = random.nextBoolean();
        String pattern = random.pick("", "/a/**/", "**/a/")
                + String.join(
                        "", random.listOf(1, 20, () -> random.pick("*a", "*?", "*[a-c]", "*[![:digit:]]", "*\\a")))
                + (matches ? "" : "b");
        return new Sample(("# comment\n" + pattern + "\n").getBytes(ISO_8859_1), List.of(matches));
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        return List.of(IgnoreList.NONE
                .with("", new String(in.readAllBytes(), ISO_8859_1))
                .ignores(PATH, false));
    }

    @Override
    public List<String> dictionary() {
        return List.of("*", "**", "/", "!", "[", "]", "-", "\\", "[:alpha:]", " ", "\n");
    }
}
