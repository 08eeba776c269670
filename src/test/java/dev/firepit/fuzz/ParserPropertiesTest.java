package dev.firepit.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Properties that every fuzz target must have, checked on seeded random input. */
class ParserPropertiesTest {
    @FunctionalInterface
    private interface Property {
        void check(FuzzTarget target, SeededRandom random, FuzzTarget.Sample sample) throws IOException;
    }

    static Stream<String> all() {
        return FuzzTargets.ALL.keySet().stream();
    }

    static Stream<String> framed() {
        return all().filter(name -> FuzzTargets.ALL.get(name) instanceof FuzzTarget.Framed);
    }

    @ParameterizedTest
    @MethodSource("all")
    void validInputParsesAsExpected(String name) {
        forSamples(
                name,
                100,
                (target, _, sample) -> assertThat(target.read(new ByteArrayInputStream(sample.bytes())))
                        .isEqualTo(sample.expected()));
    }

    @ParameterizedTest
    @MethodSource("all")
    void damagedInputIsReadOrRefusedInBoundedMemory(String name) {
        forSamples(
                name,
                300,
                (target, random, sample) ->
                        ParserCheck.run(target, new Mutator(random, target).scramble(sample.bytes())));
    }

    @ParameterizedTest
    @MethodSource("all")
    void repetitiveInputCostsInProportionToItsLength(String name) {
        forSamples(
                name,
                15,
                (target, random, sample) ->
                        ParserCheck.run(target, new Mutator(random, target).stretch(sample.bytes(), 1 << 16)));
    }

    @ParameterizedTest
    @MethodSource("framed")
    void anySplitOfTheStreamReadsTheSame(String name) {
        forSamples(name, 40, (target, random, sample) -> {
            byte[] bytes = random.nextBoolean() ? sample.bytes() : new Mutator(random, target).scramble(sample.bytes());

            assertThat(ParserCheck.outcome(target, inSmallReads(bytes, random)))
                    .isEqualTo(ParserCheck.run(target, bytes));
        });
    }

    @ParameterizedTest
    @MethodSource("framed")
    void everyTruncationIsRefused(String name) {
        forSamples(name, 4, (target, _, sample) -> {
            for (int length = 0; length < sample.bytes().length; length++) {
                assertThat(ParserCheck.run(target, Arrays.copyOf(sample.bytes(), length))
                                .isPresent())
                        .as("accepted when cut to %d bytes", length)
                        .isEqualTo(((FuzzTarget.Framed) target).mayEndAt(sample.bytes(), length));
            }
        });
    }

    private static void forSamples(String name, int rounds, Property property) {
        FuzzTarget target = FuzzTargets.ALL.get(name);
        String label = "%s with FIREPIT_TEST_SEED=%d".formatted(name, SeededRandom.SEED);
        assertTimeoutPreemptively(
                ParserCheck.HANG_TIMEOUT.multipliedBy(3),
                () -> {
                    var random = new SeededRandom();
                    for (int round = 0; round < rounds; round++) {
                        try {
                            property.check(target, random, target.sample(random));
                        } catch (IOException | RuntimeException | AssertionError | VirtualMachineError e) {
                            throw new AssertionError("%s failed in round %d: %s".formatted(label, round, e), e);
                        }
                    }
                },
                label);
    }

    private static InputStream inSmallReads(byte[] bytes, SeededRandom random) {
        return new ByteArrayInputStream(bytes) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                return super.read(into, offset, Math.min(length, 1 + random.below(9)));
            }

            // ByteArrayInputStream's version calls read only once, which here would return too few bytes.
            @Override
            public int readNBytes(byte[] into, int offset, int length) {
                return Math.max(0, super.read(into, offset, length));
            }

            @Override
            public synchronized int available() {
                return 0;
            }
        };
    }
}
