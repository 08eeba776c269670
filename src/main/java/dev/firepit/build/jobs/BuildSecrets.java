package dev.firepit.build.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.template.OutputLines;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The secrets that were sent with a build. They stay in the server's memory, and only until the build ends. */
public final class BuildSecrets {
    public static final int MAX_BYTES = 500 * 1024;
    public static final BuildSecrets NONE = new BuildSecrets(Map.of());

    private static final int MAX_COUNT = 100;

    /** Masking a shorter text would garble the log, and would give the secret away by doing so. */
    private static final int MIN_MASKED_LENGTH = 4;

    private final Map<String, byte[]> values;
    private final Map<String, List<String>> piecesByStart = new HashMap<>();

    public BuildSecrets(Map<String, byte[]> values) {
        long bytes = values.values().stream().mapToLong(value -> value.length).sum();
        if (values.size() > MAX_COUNT || bytes > MAX_BYTES) {
            throw FirepitException.invalid(
                    "buildSecrets", "a build may have %d, of %d KiB in all".formatted(MAX_COUNT, MAX_BYTES >> 10));
        }
        this.values = Map.copyOf(values);
        values.values().stream()
                .flatMap(value -> new String(value, UTF_8).lines())
                .map(String::strip)
                .filter(line -> line.length() >= MIN_MASKED_LENGTH)
                .distinct()
                .forEach(this::addPieces);
    }

    /** The log cuts a long line, so a long secret is looked for in pieces, which are all of about the same length. */
    private void addPieces(String line) {
        long count = Math.ceilDiv(line.length(), OutputLines.MAX_MASKED_LENGTH);
        for (long i = 0; i < count; i++) {
            String piece = line.substring((int) (i * line.length() / count), (int) ((i + 1) * line.length() / count));
            piecesByStart
                    .computeIfAbsent(piece.substring(0, MIN_MASKED_LENGTH), _ -> new ArrayList<>())
                    .add(piece);
        }
    }

    boolean has(String id) {
        return values.containsKey(id);
    }

    Optional<byte[]> bytes(String id) {
        return Optional.ofNullable(values.get(id));
    }

    /** Returns the value for a variable or a header, which can hold only text. */
    Optional<String> text(String id) {
        return bytes(id).map(value -> {
            try {
                String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(value)).toString();
                if (text.indexOf('\0') < 0) {
                    return text;
                }
            } catch (CharacterCodingException e) {
                // It is refused below.
            }
            throw FirepitException.invalid("buildSecrets", "'%s' isn't text, so mount it as a file".formatted(id));
        });
    }

    /** Replaces every line of a secret in the text with stars. It can't recognize one that a step has encoded. */
    String mask(String text) {
        if (piecesByStart.isEmpty()) {
            return text;
        }
        var hidden = new BitSet();
        for (int at = 0; at + MIN_MASKED_LENGTH <= text.length(); at++) {
            for (String piece : piecesByStart.getOrDefault(text.substring(at, at + MIN_MASKED_LENGTH), List.of())) {
                if (text.startsWith(piece, at)) {
                    hidden.set(at, at + piece.length());
                }
            }
        }
        var masked = new StringBuilder();
        int shown = 0;
        for (int start = hidden.nextSetBit(0); start >= 0; start = hidden.nextSetBit(shown)) {
            masked.append(text, shown, start).append("****");
            shown = hidden.nextClearBit(start);
        }
        return masked.append(text, shown, text.length()).toString();
    }
}
