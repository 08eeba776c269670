package dev.firepit.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/**
 * What {@code scripts/fuzz} runs. The property {@code fuzz.target} names one target; if it is empty, an input's first
 * byte chooses among all.
 */
public final class Fuzzer {
    private static final int SAMPLES = 40;
    private static final String NAME = System.getProperty("fuzz.target", "");
    private static final List<FuzzTarget> TARGETS = FuzzTargets.ALL.keySet().stream()
            .filter(name -> NAME.isEmpty() || name.equals(NAME))
            .map(FuzzTargets.ALL::get)
            .toList();

    private Fuzzer() {}

    /** Writes a first corpus and a dictionary into the folder. */
    public static void main(String[] arguments) throws IOException {
        if (TARGETS.isEmpty()) {
            System.err.printf(
                    "firepit: there is no target '%s'; use one of %s%n",
                    NAME, String.join(", ", FuzzTargets.ALL.keySet()));
            System.exit(1);
        }
        Path corpus = Files.createDirectories(Path.of(arguments[0], "corpus"));
        var dictionary = new ArrayList<String>();
        var random = new SeededRandom();
        for (int index = 0; index < TARGETS.size(); index++) {
            FuzzTarget target = TARGETS.get(index);
            byte[] choice = NAME.isEmpty() ? new byte[] {(byte) index} : new byte[0];
            for (int i = 0; i < SAMPLES; i++) {
                byte[] sample = target.sample(random).bytes();
                Files.write(
                        corpus.resolve(index + "-" + i),
                        ByteBuffer.allocate(choice.length + sample.length)
                                .put(choice)
                                .put(sample)
                                .array());
            }
            for (String word : target.dictionary()) {
                dictionary.add('"' + HexFormat.of().withPrefix("\\x").formatHex(word.getBytes(UTF_8)) + '"');
            }
        }
        Files.write(Path.of(arguments[0], "dictionary"), dictionary);
    }

    /** Jazzer calls this before it starts its clock, which would otherwise run out while classes are instrumented. */
    public static void fuzzerInitialize() throws IOException {
        var random = new SeededRandom();
        for (FuzzTarget target : TARGETS) {
            for (int i = 0; i < SAMPLES; i++) {
                ParserCheck.runInstrumented(target, target.sample(random).bytes());
            }
        }
    }

    /** Jazzer calls this by its name. */
    public static void fuzzerTestOneInput(byte[] input) {
        if (!NAME.isEmpty()) {
            ParserCheck.runInstrumented(TARGETS.getFirst(), input);
        } else if (input.length > 0) {
            ParserCheck.runInstrumented(
                    TARGETS.get(Math.floorMod(input[0], TARGETS.size())), Arrays.copyOfRange(input, 1, input.length));
        }
    }
}
