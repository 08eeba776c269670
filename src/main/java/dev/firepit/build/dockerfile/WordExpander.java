package dev.firepit.build.dockerfile;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Handles quotes, escapes and variables in the words of a Dockerfile, outside of a RUN's command. Use one instance for
 * each instruction, because it limits the total work of substituting variables.
 */
public final class WordExpander {
    private static final int MAX_RESULT_LENGTH = 1 << 20;
    private static final int MAX_DEPTH = 32;
    private static final int NO_END = -1;
    private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*|\\d+");

    /** A Dockerfile also knows the shell's special parameters, which are never set. */
    private static final Pattern NAME_OR_SPECIAL = Pattern.compile("[\\p{L}_][\\p{L}\\w]*|\\d+|[-@*#?$!]");

    private static final Pattern OPERATOR = Pattern.compile(":?[-+?]|##?|%%?|//?");

    private final char escape;
    private final Map<String, String> variables;
    private final Map<String, String> defined = new HashMap<>();
    private long cost;
    private boolean metUnsetVariable;
    private boolean metBadSyntax;

    public WordExpander(char escape, Map<String, String> variables) {
        this.escape = escape;
        this.variables = variables;
    }

    /** Splits the text at whitespace outside of quotes, and leaves the words unexpanded. */
    public List<String> split(String text) {
        var words = new ArrayList<String>();
        for (int start = 0; start < text.length(); ) {
            int end = endOfWord(text, start);
            if (end > start) {
                words.add(text.substring(start, end));
            }
            start = end + 1;
        }
        return words;
    }

    /** The index of the next whitespace outside of quotes, or the text's length. */
    int endOfWord(String text, int start) {
        char quote = 0;
        for (int i = start; i < text.length(); i++) {
            char next = text.charAt(i);
            if (next == escape && quote != '\'') {
                i++;
            } else if (quote != 0) {
                quote = next == quote ? 0 : quote;
            } else if (next == '"' || next == '\'') {
                quote = next;
            } else if (Character.isWhitespace(next)) {
                return i;
            }
        }
        return text.length();
    }

    /** Removes the quotes and escapes, and substitutes the variables. */
    public String expand(String word) {
        return new Scanner(word, NAME_OR_SPECIAL, escape, true).unquoted(NO_END, false);
    }

    /** Like {@link #expand} for a here-document. Quotes are plain text there, and the escape is always {@code \}. */
    public String expandDocument(String body) {
        return new Scanner(body, NAME_OR_SPECIAL, '\\', false).unquoted(NO_END, false);
    }

    /** Expands the text as if it stood between double quotes. */
    public String expandBody(String body) {
        return new Scanner(body, NAME, escape, true).quoted(NO_END, false);
    }

    /** Sets a variable for the words that are still to be expanded. */
    void define(String name, String value) {
        defined.put(name, value);
    }

    /** Whether any result so far depended on a variable that isn't set. */
    boolean metUnsetVariable() {
        return metUnsetVariable;
    }

    /** Whether a word was refused for a mistake that no value of a variable would mend. */
    boolean metBadSyntax() {
        return metBadSyntax;
    }

    /** The characters that have been substituted or compared so far. */
    long cost() {
        return cost;
    }

    private void spend(int characters) {
        cost += characters;
        if (cost > MAX_RESULT_LENGTH) {
            throw refuse("its variables expand to over 1 MiB; put large values in files");
        }
    }

    private FirepitException refuseSyntax(String problem) {
        metBadSyntax = true;
        return refuse(problem);
    }

    private static FirepitException refuse(String problem) {
        return new FirepitException(INVALID_REQUEST, problem);
    }

    private final class Scanner {
        private final String text;
        private final Pattern names;
        private final char escapeHere;
        private final boolean hasQuotes;
        private int at;
        private int depth;

        Scanner(String text, Pattern names, char escapeHere, boolean hasQuotes) {
            this.text = text;
            this.names = names;
            this.escapeHere = escapeHere;
            this.hasQuotes = hasQuotes;
        }

        /** A pattern {@code keepsEscapes}, since it gives them a meaning of its own. */
        String unquoted(int end, boolean keepsEscapes) {
            var result = new StringBuilder();
            while (hasMore(end, result)) {
                char next = text.charAt(at++);
                if (next == escapeHere) {
                    result.append(text, keepsEscapes ? at - 1 : at, at < text.length() ? ++at : at);
                } else if (next == '\'' && hasQuotes) {
                    while (hasMore('\'', result)) {
                        result.append(text.charAt(at++));
                    }
                } else if (next == '"' && hasQuotes) {
                    result.append(quoted('"', keepsEscapes));
                } else {
                    result.append(next == '$' ? variable() : String.valueOf(next));
                }
            }
            return result.toString();
        }

        String quoted(int end, boolean keepsEscapes) {
            var result = new StringBuilder();
            while (hasMore(end, result)) {
                char next = text.charAt(at++);
                int after = at < text.length() ? text.charAt(at) : 0;
                if (next == escapeHere && (after == '$' || after == escapeHere || after == end)) {
                    result.append(text, keepsEscapes ? at - 1 : at, ++at);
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
                    throw refuseSyntax("a closing %c is missing".formatted(end));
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
                return take(names).map(name -> substitute(valueOf(name))).orElse("$");
            }
            at++;
            String name = take(names).orElseThrow(() -> refuseSyntax("${ must be followed by a name"));
            String value = valueOf(name);
            if (text.startsWith("}", at)) {
                at++;
                return substitute(value);
            }
            String operator = take(OPERATOR)
                    .orElseThrow(() -> refuseSyntax("${%s must go on with }, :-, :+, :?, #, %% or /".formatted(name)));
            if (++depth > MAX_DEPTH) {
                throw refuseSyntax("variables are nested too deeply");
            }
            String given = requireNonNullElse(value, "");
            String result = switch (operator.charAt(0)) {
                case '#' -> pattern('}').removePrefix(given, operator.length() == 2);
                case '%' -> pattern('}').removeSuffix(given, operator.length() == 2);
                case '/' -> pattern('/').replace(given, unquoted('}', true), operator.length() == 2);
                default -> choose(name, value, operator, unquoted('}', false));
            };
            depth--;
            return result;
        }

        private ShellPattern pattern(char end) {
            return new ShellPattern(unquoted(end, true), WordExpander.this::spend);
        }

        private String choose(String name, @Nullable String value, String operator, String word) {
            boolean unset = value == null || (operator.startsWith(":") && value.isEmpty());
            if (operator.endsWith("+")) {
                return unset ? "" : word;
            }
            if (unset && operator.endsWith("?")) {
                throw refuse("%s isn't set%s".formatted(name, word.isEmpty() ? "" : ": " + word));
            }
            return unset ? word : substitute(value);
        }

        private @Nullable String valueOf(String name) {
            String value = defined.getOrDefault(name, variables.get(name));
            metUnsetVariable |= value == null;
            return value;
        }

        private String substitute(@Nullable String value) {
            String given = requireNonNullElse(value, "");
            spend(given.length());
            return given;
        }

        private Optional<String> take(Pattern pattern) {
            Matcher found = pattern.matcher(text).region(at, text.length());
            if (!found.lookingAt()) {
                return Optional.empty();
            }
            at = found.end();
            return Optional.of(found.group());
        }
    }
}
