package dev.firepit.build.dockerfile;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.error.FirepitException;
import java.util.Arrays;
import java.util.function.IntConsumer;

/**
 * The pattern in {@code ${NAME#pattern}} and its relatives, where only {@code *} and {@code ?} are special. It tracks
 * all partial matches at once, so no pattern takes exponential time.
 */
final class ShellPattern {
    private static final int ANY_ONE = -1;
    private static final int ANY_MANY = -2;
    private static final int NO_MATCH = -1;

    private final int[] tokens;
    private final boolean[] reached;
    private final IntConsumer spend;

    /** {@code spend} is told of the work as it is done, and may throw to stop it. */
    ShellPattern(String pattern, IntConsumer spend) {
        this.spend = spend;
        int[] written = pattern.codePoints().toArray();
        int count = 0;
        for (int i = 0; i < written.length; i++) {
            int next = written[i];
            if (next == '\\') {
                if (++i == written.length || "*?\\/}".indexOf(written[i]) < 0) {
                    throw new FirepitException(
                            INVALID_REQUEST, "in a variable's pattern, \\ may come only before *, ?, /, } or \\");
                }
                written[count++] = written[i];
            } else {
                written[count++] = next == '*' ? ANY_MANY : next == '?' ? ANY_ONE : next;
            }
        }
        tokens = Arrays.copyOf(written, count);
        reached = new boolean[count + 1];
    }

    String removePrefix(String value, boolean longest) {
        int[] text = codePoints(value);
        int length = Math.max(0, matchLength(text, 0, 1, longest));
        return new String(text, length, text.length - length);
    }

    String removeSuffix(String value, boolean longest) {
        int[] text = codePoints(value);
        return new String(text, 0, text.length - Math.max(0, matchLength(text, text.length - 1, -1, longest)));
    }

    /** Replaces the leftmost and longest match, or all such matches. */
    String replace(String value, String replacement, boolean all) {
        int[] text = codePoints(value);
        var result = new StringBuilder();
        int lastEnd = NO_MATCH;
        for (int at = 0; at <= text.length; ) {
            int length = all || lastEnd == NO_MATCH ? matchLength(text, at, 1, true) : NO_MATCH;
            // An empty match right after another match doesn't count.
            if (length > 0 || (length == 0 && at != lastEnd)) {
                spend.accept(replacement.length());
                result.append(replacement);
                lastEnd = at + length;
            }
            if (length <= 0 && at < text.length) {
                result.appendCodePoint(text[at]);
            }
            at += Math.max(1, length);
        }
        return result.toString();
    }

    private int[] codePoints(String value) {
        spend.accept(value.length());
        return value.codePoints().toArray();
    }

    /** The length of the match that begins at {@code start}. If the direction is -1, it ends there instead. */
    private int matchLength(int[] text, int start, int direction, boolean longest) {
        Arrays.fill(reached, false);
        reached[0] = true;
        int found = NO_MATCH;
        for (int length = 0, at = start; ; length++, at += direction) {
            spend.accept(reached.length);
            for (int i = 0; i < tokens.length; i++) {
                reached[i + 1] |= reached[i] && token(i, direction) == ANY_MANY;
            }
            found = reached[tokens.length] ? length : found;
            if ((found != NO_MATCH && !longest) || at < 0 || at >= text.length || !advance(text[at], direction)) {
                return found;
            }
        }
    }

    /** Takes one more character, and returns whether any partial match is left. */
    private boolean advance(int next, int direction) {
        boolean any = false;
        for (int i = tokens.length; i >= 0; i--) {
            boolean stays = reached[i] && i < tokens.length && token(i, direction) == ANY_MANY;
            boolean arrives =
                    i > 0 && reached[i - 1] && (token(i - 1, direction) == ANY_ONE || token(i - 1, direction) == next);
            reached[i] = stays || arrives;
            any |= reached[i];
        }
        return any;
    }

    private int token(int index, int direction) {
        return tokens[direction > 0 ? index : tokens.length - 1 - index];
    }
}
