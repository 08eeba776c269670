package dev.firepit.sandbox.diff;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One line of a {@code .gitignore}, over names in ISO 8859-1. A guest may have written it, so it doesn't become a
 * regular expression, whose match can take exponential time.
 */
final class IgnorePattern {
    private static final Pattern NAMED_CLASS =
            Pattern.compile("\\[:(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit):]");

    /** Matches one item by its index, or else any run of items. */
    private record Token(boolean anyRun, IntPredicate accepts) {
        static final Token ANY_RUN = new Token(true, _ -> true);
    }

    /** One name's pattern. With no tokens, it stands for {@code **}. */
    private record Part(List<Token> tokens) {
        boolean matches(String name) {
            return IgnorePattern.matches(tokens, name.length(), name::charAt);
        }
    }

    private interface Items {
        int at(int index);
    }

    private final List<Part> parts;
    private final boolean negated;
    private final boolean onlyFolders;

    private IgnorePattern(List<Part> parts, boolean negated, boolean onlyFolders) {
        this.parts = parts;
        this.negated = negated;
        this.onlyFolders = onlyFolders;
    }

    /** The result is empty for a blank line, a comment, or a pattern that git takes to match nothing. */
    static Optional<IgnorePattern> parse(String line) {
        int end = 0;
        for (int at = 0; at < line.length(); at++) {
            char next = line.charAt(at);
            if (next == '\\') {
                at++;
            }
            end = next == ' ' ? end : Math.min(at + 1, line.length());
        }
        boolean negated = line.startsWith("!");
        boolean onlyFolders = line.startsWith("/", end - 1);
        int start = negated ? 1 : 0;
        end -= onlyFolders ? 1 : 0;
        if (line.startsWith("#") || start >= end) {
            return Optional.empty();
        }
        String glob = line.substring(start, end);
        String anchored = glob.contains("/") ? glob.substring(glob.startsWith("/") ? 1 : 0) : "**/" + glob;
        var parts = new ArrayList<Part>();
        // A trailing ** takes at least one name.
        for (String name : (anchored.endsWith("/**") ? anchored + "/*" : anchored).split("/", -1)) {
            Optional<List<Token>> tokens = name.equals("**") ? Optional.of(List.of()) : tokensOf(name);
            if (tokens.isEmpty() || name.isEmpty()) {
                return Optional.empty();
            }
            parts.add(new Part(tokens.get()));
        }
        return Optional.of(new IgnorePattern(parts, negated, onlyFolders));
    }

    private static Optional<List<Token>> tokensOf(String name) {
        var tokens = new ArrayList<Token>();
        int at = 0;
        while (at < name.length()) {
            char next = name.charAt(at++);
            switch (next) {
                case '*' -> tokens.add(Token.ANY_RUN);
                case '?' -> tokens.add(new Token(false, _ -> true));
                case '[' -> {
                    var members = new BitSet();
                    at = readClass(name, at, members);
                    if (at < 0) {
                        return Optional.empty();
                    }
                    tokens.add(new Token(false, members::get));
                }
                default -> {
                    if (next == '\\' && at == name.length()) {
                        return Optional.empty();
                    }
                    char literal = next == '\\' ? name.charAt(at++) : next;
                    tokens.add(new Token(false, character -> character == literal));
                }
            }
        }
        return Optional.of(tokens);
    }

    /** Reads what follows a {@code [}, and returns the index after its {@code ]}, or -1 if it has none. */
    private static int readClass(String name, int from, BitSet members) {
        boolean inverted = name.startsWith("!", from) || name.startsWith("^", from);
        int first = inverted ? from + 1 : from;
        Matcher named = NAMED_CLASS.matcher(name);
        int rangeStart = -1;
        int at = first;
        while (at < name.length() && (at == first || name.charAt(at) != ']')) {
            if (named.region(at, name.length()).lookingAt()) {
                addNamed(named.group(1), members);
                rangeStart = -1;
                at = named.end();
                continue;
            }
            boolean range =
                    rangeStart >= 0 && name.charAt(at) == '-' && at + 1 < name.length() && name.charAt(at + 1) != ']';
            at += range ? 1 : 0;
            at += name.charAt(at) == '\\' && at + 1 < name.length() ? 1 : 0;
            char member = name.charAt(at++);
            members.set(range ? Math.min(rangeStart, member + 1) : member, member + 1);
            rangeStart = range ? -1 : member;
        }
        if (inverted) {
            members.flip(0, 256);
        }
        return at < name.length() ? at + 1 : -1;
    }

    private static void addNamed(String name, BitSet members) {
        String bounds = switch (name) {
            case "alnum" -> "09AZaz";
            case "alpha" -> "AZaz";
            case "blank" -> "\t\t  ";
            case "cntrl" -> "\0\037\177\177";
            case "digit" -> "09";
            case "graph" -> "!~";
            case "lower" -> "az";
            case "print" -> " ~";
            case "punct" -> "!/:@[`{~";
            case "space" -> "\t\r  ";
            case "upper" -> "AZ";
            default -> "09AFaf";
        };
        for (int at = 0; at < bounds.length(); at += 2) {
            members.set(bounds.charAt(at), bounds.charAt(at + 1) + 1);
        }
    }

    /** Whether a match takes the path back in, rather than leaves it out. */
    boolean isNegated() {
        return negated;
    }

    /** {@code names} lead from the pattern's own folder to the file. */
    boolean matches(List<String> names, boolean folder) {
        if (onlyFolders && !folder) {
            return false;
        }
        List<Token> tokens = parts.stream()
                .map(part -> part.tokens.isEmpty()
                        ? Token.ANY_RUN
                        : new Token(false, index -> part.matches(names.get(index))))
                .toList();
        return matches(tokens, names.size(), index -> index);
    }

    /** After a mismatch, only the latest run needs to grow, so this takes at most the product of the two lengths. */
    private static boolean matches(List<Token> tokens, int count, Items items) {
        int token = 0;
        int item = 0;
        int run = -1;
        int runEnd = 0;
        while (item < count) {
            if (token < tokens.size() && tokens.get(token).anyRun) {
                run = token++;
                runEnd = item;
            } else if (token < tokens.size() && tokens.get(token).accepts.test(items.at(item))) {
                token++;
                item++;
            } else if (run >= 0) {
                token = run + 1;
                item = ++runEnd;
            } else {
                return false;
            }
        }
        return tokens.subList(token, tokens.size()).stream().allMatch(Token::anyRun);
    }
}
