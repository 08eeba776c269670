package dev.firepit.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The fenced blocks of one guide. An {@code sh} block holds commands, and the {@code text} block directly after it holds
 * all that they print. A {@code python} block shows a file that lies beside the guide.
 */
record Guide(List<Step> steps, List<String> pythonListings) {
    /** One block of commands, and the output that the guide shows for it, which may be empty. */
    record Step(String commands, String shownOutput) {}

    private static final Pattern FENCED_BLOCK = Pattern.compile("(?ms)^```([^\\n]*)\\n(.*?)^```$");
    private static final String END_OF_STEP = "--- end of step ---\n";

    private static final Pattern ID = Pattern.compile("\\b[0-9a-z]{20}\\b");
    private static final Pattern PLACEHOLDER = Pattern.compile("firepit-placeholder-[0-9a-f]{24}");
    private static final Pattern AGE = Pattern.compile("\\b\\d{1,3}[smhd]\\b");

    /** A message spells the command that it suggests with the variables and the path that the program was run with. */
    private static final Pattern SUGGESTED_PROGRAM = Pattern.compile("`(FIREPIT_\\w+=\\S+ )*\\S*firepit ");

    static Guide parse(String markdown) {
        var steps = new ArrayList<Step>();
        var listings = new ArrayList<String>();
        int endOfCommands = -1;
        int blocks = 0;
        for (Matcher block = FENCED_BLOCK.matcher(markdown); block.find(); blocks++) {
            String content = block.group(2);
            switch (block.group(1)) {
                case "sh" -> {
                    steps.add(new Step(content, ""));
                    endOfCommands = block.end();
                }
                case "text" -> {
                    assertThat(endOfCommands >= 0
                                    && markdown.substring(endOfCommands, block.start())
                                            .isBlank())
                            .as("this output must directly follow its commands:%n%s", content)
                            .isTrue();
                    steps.add(new Step(steps.removeLast().commands(), content));
                }
                case "python" -> listings.add(content);
                default -> throw new AssertionError("a guide's block must be sh, text or python:\n" + block.group());
            }
        }
        assertThat(markdown.lines().filter(line -> line.strip().startsWith("```")))
                .as("every fence must start its line and be closed, or its block would go untested")
                .hasSize(2 * blocks);
        return new Guide(List.copyOf(steps), List.copyOf(listings));
    }

    /** A bash script that runs all the steps in one shell, with both streams on stdout, and stops at a failure. */
    String script() {
        return steps.stream()
                .map(step -> step.commands() + "printf %s '" + END_OF_STEP + "'\n")
                .collect(Collectors.joining("", "set -euo pipefail\nexec 2>&1\n", ""));
    }

    /** Fails unless what {@link #script} printed is what the guide shows. Returns the output of the steps alone. */
    String verify(String printed) {
        String[] outputs = printed.split(Pattern.quote(END_OF_STEP), -1);
        var shownIds = new HashMap<String, String>();
        var printedIds = new HashMap<String, String>();
        for (int i = 0; i < steps.size(); i++) {
            Step step = steps.get(i);
            assertThat(outputs.length)
                    .withFailMessage("These commands failed:%n%s%nThey printed:%n%s", step.commands(), outputs[i])
                    .isGreaterThan(i + 1);
            assertThat(normalize(outputs[i], printedIds))
                    .as("the output of%n%s%nwhich was%n%s", step.commands(), outputs[i])
                    .isEqualTo(normalize(step.shownOutput(), shownIds));
        }
        return String.join("", outputs);
    }

    /** Removes what differs from run to run. Ids are numbered as they first appear, so a repeated one must repeat. */
    private static String normalize(String output, Map<String, String> ids) {
        String text = SUGGESTED_PROGRAM.matcher(output).replaceAll("`firepit ");
        text = PLACEHOLDER.matcher(text).replaceAll("<placeholder>");
        text = AGE.matcher(text).replaceAll("<age>");
        text = ID.matcher(text).replaceAll(id -> {
            ids.putIfAbsent(id.group(), "<id " + (ids.size() + 1) + ">");
            return ids.get(id.group());
        });
        // The width of a table's columns depends on the ages in it.
        return text.replaceAll("(?<=\\S) {2,}", "  ");
    }
}
