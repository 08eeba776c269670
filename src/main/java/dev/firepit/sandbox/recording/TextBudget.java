package dev.firepit.sandbox.recording;

import java.util.ArrayList;
import java.util.List;

/** Keeps the start of some texts, up to a number of characters in all. */
final class TextBudget {
    /** The bound on a user, a path or a name. It is the longest path that Linux takes. */
    private static final int MAX_FIELD_LENGTH = 4096;

    private final List<String> kept = new ArrayList<>();
    private int left;
    private boolean truncated;

    TextBudget(int characters) {
        left = characters;
    }

    static String field(String text) {
        return start(text, MAX_FIELD_LENGTH);
    }

    /** Never splits a surrogate pair. */
    static String start(String text, int length) {
        if (text.length() <= length) {
            return text;
        }
        return text.substring(
                0, length > 0 && Character.isHighSurrogate(text.charAt(length - 1)) ? length - 1 : length);
    }

    /** Each text costs one more character than it has, so that empty ones are bounded too. */
    void add(String text) {
        if (left <= 0) {
            truncated = true;
            return;
        }
        kept.add(start(text, left));
        truncated |= text.length() > left;
        left -= text.length() + 1;
    }

    List<String> kept() {
        return kept;
    }

    boolean isTruncated() {
        return truncated;
    }
}
