package dev.firepit.fuzz;

import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Random choices that the seed repeats. */
public final class SeededRandom {
    static final long SEED = Long.parseLong(System.getenv().getOrDefault("FIREPIT_TEST_SEED", "1"));

    private final Random random = new Random(SEED);

    SeededRandom() {}

    public int below(int bound) {
        return random.nextInt(bound);
    }

    /** Not negative, and as often small as large. */
    public long bits(int most) {
        return random.nextLong() >>> (Long.SIZE - 1 - below(most));
    }

    public boolean flag() {
        return random.nextBoolean();
    }

    public <T> T among(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    @SafeVarargs
    public final <T> T pick(T... choices) {
        return choices[below(choices.length)];
    }

    public <T> List<T> several(int least, int most, Supplier<T> maker) {
        return Stream.generate(maker)
                .limit(least + (long) below(most - least + 1))
                .toList();
    }

    public byte[] bytes(int most) {
        byte[] bytes = new byte[1 + below(most)];
        random.nextBytes(bytes);
        return bytes;
    }

    /** Lower-case ASCII letters. */
    public String word() {
        return String.join("", several(1, 6, () -> Character.toString('a' + below(26))));
    }

    /** Fit for a file's name, with characters of every length in UTF-8 and those that formats treat specially. */
    public String text() {
        return word() + String.join("", several(0, 4, () -> pick(" ", "\"", "\\", "$", "=", "%", "é", "€", "😀")));
    }
}
