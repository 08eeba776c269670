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
    private static final Pattern MARKER = Pattern.compile("\\d*<<(-?)\\s*([\"']?)([A-Za-z_][\\w.-]*)\\2");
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
        var flags = new LinkedHashMap<String, String>();
        String rest = parts.length == 2 ? parts[1] : "";
        for (int count = 1; rest.startsWith("--"); count++) {
            Instruction.checkCount(line, count, "flags");
            parts = rest.split("\\s+", 2);
            String[] flag = parts[0].substring(2).split("=", 2);
            flags.merge(flag[0], flag.length == 2 ? flag[1] : "", (earlier, later) -> earlier + " " + later);
            rest = parts.length == 2 ? parts[1] : "";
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

    private HereDocument readDocument(int from, Matcher marker) {
        var body = new StringBuilder();
        while (next < lines.size()) {
            String line = lines.get(next++);
            line = marker.group(1).isEmpty() ? line : line.replaceFirst("^\t+", "");
            if (line.stripTrailing().equals(marker.group(3))) {
                return new HereDocument(
                        marker.group(),
                        marker.group(3),
                        body.toString(),
                        marker.group(2).isEmpty());
            }
            body.append(line).append('\n');
        }
        throw Instruction.refuse(
                from, "the here-document never ends; close it with a line of %s alone".formatted(marker.group(3)));
    }
}
