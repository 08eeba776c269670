package dev.firepit.build.dockerfile;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.error.FirepitException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The value of {@code --chmod}: an octal mode, or changes to a mode as chmod(1) writes them, with no umask. */
public record FileMode(String text) {
    private static final int MAX_LENGTH = 100;
    private static final Pattern OCTAL = Pattern.compile("0*[0-7]{1,4}");
    private static final Pattern CHANGE = Pattern.compile("([-+=])([ugo]|[rwxXst]*)");
    private static final String CLAUSE = "[ugoa]*(" + CHANGE.pattern() + ")+";
    private static final Pattern SYMBOLIC = Pattern.compile(CLAUSE + "(," + CLAUSE + ")*");

    public FileMode {
        if (text.length() > MAX_LENGTH
                || !(OCTAL.matcher(text).matches() || SYMBOLIC.matcher(text).matches())) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "the mode '%.100s' isn't octal or symbolic; write it as 755, or as u=rwX,go=rX".formatted(text));
        }
    }

    public int applyTo(int mode, boolean isFolder) {
        if (OCTAL.matcher(text).matches()) {
            return Integer.parseInt(text, 8);
        }
        boolean searchable = isFolder || (mode & 0111) != 0;
        int result = mode;
        for (String clause : text.split(",", -1)) {
            int affected = affectedBy(clause);
            for (Matcher change = CHANGE.matcher(clause); change.find(); ) {
                int bits = bitsOf(change.group(2), result, searchable) & affected;
                result = switch (change.group(1)) {
                    case "+" -> result | bits;
                    case "-" -> result & ~bits;
                    default -> (result & ~affected) | bits;
                };
            }
        }
        return result;
    }

    private static int affectedBy(String clause) {
        return clause.chars()
                .takeWhile(Character::isLetter)
                .map(who -> switch (who) {
                    case 'u' -> 04700;
                    case 'g' -> 02070;
                    case 'o' -> 01007;
                    default -> 07777;
                })
                .reduce((some, more) -> some | more)
                .orElse(07777);
    }

    /** The bits that the letters stand for, repeated for the user, the group and others. */
    private static int bitsOf(String letters, int current, boolean searchable) {
        return letters.chars()
                .map(letter -> switch (letter) {
                    case 'r' -> 0444;
                    case 'w' -> 0222;
                    case 'x' -> 0111;
                    case 'X' -> searchable ? 0111 : 0;
                    case 's' -> 06000;
                    case 't' -> 01000;
                    case 'u' -> ((current >> 6) & 7) * 0111;
                    case 'g' -> ((current >> 3) & 7) * 0111;
                    default -> (current & 7) * 0111;
                })
                .reduce(0, (some, more) -> some | more);
    }
}
