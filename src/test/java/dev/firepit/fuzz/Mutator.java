package dev.firepit.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** Turns good input into bad. */
final class Mutator {
    private final SeededRandom dice;
    private final List<String> words;

    Mutator(SeededRandom dice, FuzzTarget target) {
        this.dice = dice;
        this.words = target.words();
    }

    /** A few small edits. */
    byte[] scramble(byte[] good) {
        byte[] bytes = good;
        for (int edits = 1 + dice.below(4); edits > 0; edits--) {
            byte[] piece = piece(bytes);
            bytes = splice(bytes, dice.pick(0, piece.length, dice.below(8)), piece, 1);
        }
        return bytes;
    }

    /** Repeats one piece, which brings out deep recursion and costs that grow faster than the input. */
    byte[] stretch(byte[] good, int addedBytes) {
        byte[] piece = piece(good);
        return splice(good, 0, piece, addedBytes / Math.max(piece.length, 1));
    }

    private byte[] piece(byte[] bytes) {
        int from = dice.below(bytes.length + 1);
        return switch (dice.below(5)) {
            case 0 -> dice.bytes(2);
            case 1 ->
                ByteBuffer.allocate(Integer.BYTES)
                        .putInt(dice.pick(0, -1, Integer.MAX_VALUE, Integer.MIN_VALUE, (int) dice.bits(31)))
                        .array();
            case 2 -> Arrays.copyOfRange(bytes, from, Math.min(bytes.length, from + dice.below(24)));
            default -> dice.among(words).getBytes(UTF_8);
        };
    }

    private byte[] splice(byte[] bytes, int dropped, byte[] piece, int times) {
        int at = dice.below(bytes.length + 1);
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
