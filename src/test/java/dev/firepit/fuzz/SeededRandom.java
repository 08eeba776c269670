package dev.firepit.fuzz;

import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Random choices that are reproducible from {@code FIREPIT_TEST_SEED}. */
public final class SeededRandom {
    static final long SEED = Long.parseLong(System.getenv().getOrDefault("FIREPIT_TEST_SEED", "1"));

    private final Random random = new Random(SEED);

    SeededRandom() {}

    public int below(int bound) {
        return random.nextInt(bound);
    }

    /** Returns a non-negative number of up to {@code max} bits, with each bit length equally likely. */
    public long bits(int max) {
        return random.nextLong() >>> (Long.SIZE - 1 - below(max));
    }

    public boolean nextBoolean() {
        return random.nextBoolean();
    }

    public <T> T among(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    @SafeVarargs
    public final <T> T pick(T... choices) {
        return choices[below(choices.length)];
    }

    public <T> List<T> listOf(int min, int max, Supplier<T> generator) {
        return Stream.generate(generator)
                .limit(min + (long) below(max - min + 1))
                .toList();
    }

    public byte[] bytes(int max) {
        byte[] bytes = new byte[1 + below(max)];
        random.nextBytes(bytes);
        return bytes;
    }

    /** Lower-case ASCII letters. */
    public String word() {
        return String.join("", listOf(1, 6, () -> Character.toString('a' + below(26))));
    }

    /** Fit for a file's name, with characters of every length in UTF-8 and those that formats treat specially. */
    public String text() {
        return word() + String.join("", listOf(0, 4, () -> pick(" ", "\"", "\\", "$", "=", "%", "é", "€", "😀")));
    }
}
