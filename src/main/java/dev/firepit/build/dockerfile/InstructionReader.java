package dev.firepit.build.dockerfile;

import dev.firepit.build.dockerfile.Instruction.HereDocument;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Splits a Dockerfile into instructions. It handles directives, comments, continued lines, flags and here-documents.
 */
final class InstructionReader {
    private static final Pattern DIRECTIVE =
            Pattern.compile("\\s*#\\s*(syntax|escape|check)\\s*=\\s*+(.*)", Pattern.CASE_INSENSITIVE);
    private static final Pattern MARKER =
            Pattern.compile("\\d*<<(-?)\\s*([A-Za-z_.][\\w.-]*|\\\\[\\w.-]+|\"[^\"</]+\"|'[^'</]+')");
    private static final Pattern BARE_MARKER = Pattern.compile("\\d*<<-?");
    private static final Set<String> WITH_DOCUMENTS = Set.of("RUN", "COPY", "ADD");

    private final List<String> lines;
    private char escape = '\\';
    private int next;

    InstructionReader(String text) {
        lines = text.replaceFirst("^\ufeff", "").lines().toList();
        for (; next < lines.size(); next++) {
            Matcher directive = DIRECTIVE.matcher(lines.get(next).stripTrailing());
            if (!directive.matches()) {
                break;
            }
            if (directive.group(1).equalsIgnoreCase("escape")) {
                if (!directive.group(2).matches("[\\\\`]")) {
                    throw Instruction.refuse(next + 1, "the escape character must be \\ or `");
                }
                escape = directive.group(2).charAt(0);
            }
        }
    }

    char escape() {
        return escape;
    }

    List<Instruction> instructions() {
        var found = new ArrayList<Instruction>();
        while (skipComments()) {
            int line = next + 1;
            String text = joinContinued();
            if (text.indexOf('\0') >= 0 || text.indexOf('\ufffd') >= 0) {
                throw Instruction.refuse(line, "it holds bytes that are no text; save the file as UTF-8");
            }
            if (!text.isEmpty()) {
                found.add(read(line, text));
            }
        }
        return found;
    }

    /** Skips comments and blank lines, and returns whether any line is left. */
    private boolean skipComments() {
        while (next < lines.size()
                && (lines.get(next).isBlank() || lines.get(next).stripLeading().startsWith("#"))) {
            next++;
        }
        return next < lines.size();
    }

    private String joinContinued() {
        var joined = new StringBuilder();
        do {
            String line = lines.get(next++).stripTrailing();
            if (!line.endsWith(String.valueOf(escape))
                    || line.endsWith(String.valueOf(escape).repeat(2))) {
                return joined.append(line).toString().strip();
            }
            joined.append(line, 0, line.length() - 1);
        } while (skipComments());
        return joined.toString().strip();
    }

    private Instruction read(int line, String text) {
        String[] parts = text.split("\\s+", 2);
        String keyword = parts[0].toUpperCase(Locale.ROOT);
        var flags = new LinkedHashMap<String, List<String>>();
        String rest = readFlags(line, parts.length == 2 ? parts[1] : "", flags);
        if (keyword.equals("ONBUILD")) {
            if (rest.regionMatches(true, 0, keyword, 0, keyword.length())) {
                throw Instruction.refuse(line, "ONBUILD can't hold another ONBUILD");
            }
            return new Instruction(line, keyword, flags, rest, read(line, rest).documents());
        }
        var documents = new ArrayList<HereDocument>();
        if (WITH_DOCUMENTS.contains(keyword) && Instruction.arrayIn(rest).isEmpty()) {
            List<String> words = new WordExpander(escape, Map.of()).split(rest);
            for (int i = 0; i < words.size(); i++) {
                String word = words.get(i);
                Matcher marker = MARKER.matcher(
                        BARE_MARKER.matcher(word).matches() && i + 1 < words.size()
                                ? word + " " + words.get(++i)
                                : word);
                if (marker.matches()) {
                    documents.add(readDocument(line, marker));
                    Instruction.checkCount(line, documents.size(), "here-documents");
                }
            }
        }
        return new Instruction(line, keyword, flags, rest, documents);
    }

    /** Reads the flags at the start of the text, and returns what follows them. */
    private String readFlags(int line, String text, Map<String, List<String>> flags) {
        var words = new WordExpander(escape, Map.of());
        int at = 0;
        for (int count = 1; text.startsWith("--", at); count++) {
            Instruction.checkCount(line, count, "flags");
            int end = words.endOfWord(text, at);
            String[] flag = unquote(text.substring(at + 2, end)).split("=", 2);
            at = end;
            while (at < text.length() && Character.isWhitespace(text.charAt(at))) {
                at++;
            }
            if (flag.length == 1 && flag[0].isEmpty()) {
                // A bare -- ends the flags.
                break;
            }
            flags.computeIfAbsent(flag[0], _ -> new ArrayList<>()).add(flag.length == 2 ? flag[1] : "");
        }
        return text.substring(at);
    }

    /** Removes a flag's quotes and escapes. Its variables are expanded later, even if they were in single quotes. */
    private String unquote(String word) {
        var plain = new StringBuilder();
        char quote = 0;
        for (int i = 0; i < word.length(); i++) {
            char next = word.charAt(i);
            if (next == escape && i + 1 < word.length()) {
                plain.append(word.charAt(++i));
            } else if (quote == 0 ? next == '"' || next == '\'' : next == quote) {
                quote = quote == 0 ? next : 0;
            } else {
                plain.append(next);
            }
        }
        return plain.toString();
    }

    private HereDocument readDocument(int from, Matcher marker) {
        String name = unquote(marker.group(2));
        var body = new StringBuilder();
        while (next < lines.size()) {
            String line = lines.get(next++);
            line = marker.group(1).isEmpty() ? line : line.replaceFirst("^\t+", "");
            if (line.stripTrailing().equals(name)) {
                return new HereDocument(marker.group(), name, body.toString(), name.equals(marker.group(2)));
            }
            body.append(line).append('\n');
        }
        throw Instruction.refuse(
                from, "the here-document never ends; close it with a line of %s alone".formatted(name));
    }
}
