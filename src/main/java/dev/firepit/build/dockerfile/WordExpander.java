package dev.firepit.build.dockerfile;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Handles quotes, escapes and variables in the words of a Dockerfile, outside of RUN. Use one instance for each
 * instruction, because it limits the total size of the variables that it substitutes.
 */
public final class WordExpander {
    private static final int MAX_RESULT_LENGTH = 1 << 20;
    private static final int MAX_DEPTH = 32;
    private static final int NO_END = -1;
    private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*|\\d+");
    private static final Pattern OPERATOR = Pattern.compile(":?[-+?]");

    private final char escape;
    private final Map<String, String> variables;
    private long substitutedLength;

    public WordExpander(char escape, Map<String, String> variables) {
        this.escape = escape;
        this.variables = variables;
    }

    /** Splits the text at whitespace outside of quotes, and leaves the words unexpanded. */
    public List<String> split(String text) {
        var words = new ArrayList<String>();
        int start = 0;
        char quote = 0;
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            if (next == escape && quote != '\'') {
                i++;
            } else if (quote != 0) {
                quote = next == quote ? 0 : quote;
            } else if (next == '"' || next == '\'') {
                quote = next;
            } else if (Character.isWhitespace(next)) {
                words.add(text.substring(start, i));
                start = i + 1;
            }
        }
        words.add(text.substring(start));
        words.removeIf(String::isEmpty);
        return words;
    }

    /** Removes the quotes and escapes, and substitutes the variables. */
    public String expand(String word) {
        return new Scanner(word).unquoted(NO_END);
    }

    /** Like {@link #expand} for a here-document, in which quotes are plain characters. */
    public String expandBody(String body) {
        return new Scanner(body).quoted(NO_END);
    }

    private final class Scanner {
        private final String text;
        private int at;
        private int depth;

        Scanner(String text) {
            this.text = text;
        }

        String unquoted(int end) {
            var result = new StringBuilder();
            while (hasMore(end, result)) {
                char next = text.charAt(at++);
                if (next == escape) {
                    result.append(at < text.length() ? text.substring(at, ++at) : "");
                } else if (next == '\'') {
                    while (hasMore('\'', result)) {
                        result.append(text.charAt(at++));
                    }
                } else {
                    result.append(next == '"' ? quoted('"') : next == '$' ? variable() : String.valueOf(next));
                }
            }
            return result.toString();
        }

        String quoted(int end) {
            var result = new StringBuilder();
            while (hasMore(end, result)) {
                char next = text.charAt(at++);
                int after = at < text.length() ? text.charAt(at) : 0;
                if (next == escape && (after == '$' || after == escape || after == end)) {
                    result.append(text.charAt(at++));
                } else {
                    result.append(next == '$' ? variable() : String.valueOf(next));
                }
            }
            return result.toString();
        }

        /**
         * Returns whether there is more to read before the closing character {@code end}, which it consumes when
         * reached.
         */
        private boolean hasMore(int end, StringBuilder result) {
            if (result.length() > MAX_RESULT_LENGTH) {
                throw refuse("a value grows beyond 1 MiB");
            }
            if (at == text.length()) {
                if (end != NO_END) {
                    throw refuse("a closing %c is missing".formatted(end));
                }
                return false;
            }
            if (text.charAt(at) == end) {
                at++;
                return false;
            }
            return true;
        }

        private String variable() {
            if (!text.startsWith("{", at)) {
                return take(NAME)
                        .map(name -> substitute(variables.getOrDefault(name, "")))
                        .orElse("$");
            }
            at++;
            String name = take(NAME).orElseThrow(() -> refuse("${ must be followed by a name"));
            String value = variables.get(name);
            if (text.startsWith("}", at)) {
                at++;
                return substitute(requireNonNullElse(value, ""));
            }
            String operator =
                    take(OPERATOR).orElseThrow(() -> refuse("${%s must go on with }, :-, :+ or :?".formatted(name)));
            if (++depth > MAX_DEPTH) {
                throw refuse("variables are nested too deeply");
            }
            String word = unquoted('}');
            depth--;
            boolean unset = value == null || (operator.startsWith(":") && value.isEmpty());
            if (operator.endsWith("+")) {
                return unset ? "" : word;
            }
            if (unset && operator.endsWith("?")) {
                throw refuse("%s isn't set%s".formatted(name, word.isEmpty() ? "" : ": " + word));
            }
            return unset ? word : substitute(requireNonNull(value));
        }

        private String substitute(String value) {
            substitutedLength += value.length();
            if (substitutedLength > MAX_RESULT_LENGTH) {
                throw refuse("its variables expand to over 1 MiB; put large values in files");
            }
            return value;
        }

        private Optional<String> take(Pattern pattern) {
            Matcher found = pattern.matcher(text).region(at, text.length());
            if (!found.lookingAt()) {
                return Optional.empty();
            }
            at = found.end();
            return Optional.of(found.group());
        }

        private static FirepitException refuse(String problem) {
            return new FirepitException(INVALID_REQUEST, problem);
        }
    }
}
