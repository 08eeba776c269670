package dev.firepit.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** Mutates valid input into input that is probably malformed. */
final class Mutator {
    private final SeededRandom random;
    private final List<String> dictionary;

    Mutator(SeededRandom random, FuzzTarget target) {
        this.random = random;
        this.dictionary = target.dictionary();
    }

    /** Applies a few small random edits. */
    byte[] scramble(byte[] valid) {
        byte[] bytes = valid;
        for (int edits = 1 + random.below(4); edits > 0; edits--) {
            byte[] piece = piece(bytes);
            bytes = splice(bytes, random.pick(0, piece.length, random.below(8)), piece, 1);
        }
        return bytes;
    }

    /** Repeats one piece, which brings out deep recursion and costs that grow faster than the input. */
    byte[] stretch(byte[] valid, int addedBytes) {
        byte[] piece = piece(valid);
        return splice(valid, 0, piece, addedBytes / Math.max(piece.length, 1));
    }

    private byte[] piece(byte[] bytes) {
        int from = random.below(bytes.length + 1);
        return switch (random.below(5)) {
            case 0 -> random.bytes(2);
            case 1 ->
                ByteBuffer.allocate(Integer.BYTES)
                        .putInt(random.pick(0, -1, Integer.MAX_VALUE, Integer.MIN_VALUE, (int) random.bits(31)))
                        .array();
            case 2 -> Arrays.copyOfRange(bytes, from, Math.min(bytes.length, from + random.below(24)));
            default -> random.among(dictionary).getBytes(UTF_8);
        };
    }

    private byte[] splice(byte[] bytes, int dropped, byte[] piece, int times) {
        int at = random.below(bytes.length + 1);
        int rest = Math.min(bytes.length, at + dropped);
        var result = new ByteArrayOutputStream();
        result.write(bytes, 0, at);
        for (int i = 0; i < times; i++) {
            result.writeBytes(piece);
        }
        result.write(bytes, rest, bytes.length - rest);
        return result.toByteArray();
    }
}
