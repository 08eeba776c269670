package dev.firepit.build.dockerfile;

import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A parsed Dockerfile. Parsing refuses every instruction and flag that Firepit doesn't support.
 *
 * @param preamble the ARG instructions before the first FROM
 */
public record Dockerfile(char escape, List<Instruction> preamble, List<Section> stages) {
    /** The instructions that describe an image, and change none of its files. */
    private static final Set<String> METADATA =
            Set.of("CMD", "ENTRYPOINT", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER", "STOPSIGNAL", "VOLUME");

    private static final int MAX_LENGTH = 1 << 20;
    private static final int MAX_INSTRUCTIONS = 1000;
    private static final Set<String> SWITCHES = Set.of("link", "parents", "unpack", "keep-git-dir");
    private static final Set<String> REPEATABLE = Set.of("mount", "exclude");

    /** Steps have all of root's rights in their VM, and its network, so these values differ only in "none". */
    private static final Map<String, List<String>> CHOICES =
            Map.of("network", List.of("default", "none", "host"), "security", List.of("sandbox", "insecure"));

    private static final Map<String, Set<String>> FLAGS = Map.of(
            "FROM", Set.of("platform"),
            "RUN", Set.of("mount", "network", "security"),
            "COPY", Set.of("from", "chown", "chmod", "link", "parents", "exclude"),
            "ADD", Set.of("chown", "chmod", "link", "exclude", "checksum", "keep-git-dir", "unpack"),
            "ONBUILD", Set.of(),
            "ENV", Set.of(),
            "ARG", Set.of(),
            "WORKDIR", Set.of(),
            "USER", Set.of(),
            "SHELL", Set.of());

    /** One stage: a FROM and the instructions that follow it. The name is in lower case. */
    public record Section(
            Instruction from, String base, @Nullable String name, List<Instruction> instructions) {}

    public static Dockerfile parse(String text) {
        if (text.length() > MAX_LENGTH) {
            throw FirepitException.invalid("dockerfile", "is longer than 1 MiB; move its scripts into files");
        }
        var lines = new InstructionReader(text);
        var file = new Dockerfile(lines.escape(), new ArrayList<>(), new ArrayList<>());
        List<Instruction> instructions = lines.instructions();
        if (instructions.size() > MAX_INSTRUCTIONS) {
            throw instructions
                    .get(MAX_INSTRUCTIONS)
                    .refuse("there may be %d instructions at most".formatted(MAX_INSTRUCTIONS));
        }
        instructions.forEach(file::add);
        if (file.stages.isEmpty()) {
            throw FirepitException.invalid("dockerfile", "has no FROM; begin it with one, such as FROM base");
        }
        return file;
    }

    /** Parses the instruction that an ONBUILD holds, and gives it this line. */
    static Instruction parseTrigger(String text, int line) {
        Instruction trigger;
        try {
            List<Instruction> found = new InstructionReader(text).instructions();
            if (found.size() != 1 || found.getFirst().keyword().matches("ONBUILD|FROM|MAINTAINER")) {
                throw Instruction.refuse(1, "it must hold one instruction, other than FROM, MAINTAINER and ONBUILD");
            }
            trigger = found.getFirst();
            new Dockerfile('\\', List.of(), List.of()).check(trigger);
        } catch (FirepitException e) {
            String problem = String.valueOf(e.getMessage()).replaceFirst("^dockerfile: line \\d+: ", "");
            throw Instruction.refuse(line, "in an ONBUILD, " + problem);
        }
        return new Instruction(line, trigger.keyword(), trigger.flags(), trigger.arguments(), trigger.documents());
    }

    private void add(Instruction instruction) {
        check(instruction);
        if (instruction.keyword().equals("FROM")) {
            stages.add(begin(instruction));
        } else if (!stages.isEmpty()) {
            stages.getLast().instructions.add(instruction);
        } else if (instruction.keyword().equals("ARG")) {
            preamble.add(instruction);
        } else {
            throw instruction.refuse("only ARG may come before the first FROM");
        }
    }

    private Section begin(Instruction from) {
        String[] words = from.arguments().split("\\s+", -1);
        if (words.length != 1 && (words.length != 3 || !words[1].equalsIgnoreCase("AS"))) {
            throw from.refuse("write FROM IMAGE, or FROM IMAGE AS NAME");
        }
        String name = words.length == 3 ? words[2].toLowerCase(Locale.ROOT) : null;
        if (name != null && stageNamed(name).isPresent()) {
            throw from.refuse("an earlier stage is named '%s' too".formatted(name));
        }
        return new Section(from, words[0], name, new ArrayList<>());
    }

    private void check(Instruction instruction) {
        String keyword = instruction.keyword();
        if (keyword.equals("HEALTHCHECK") && !instruction.arguments().matches("(?is)NONE|CMD\\s.+")) {
            throw instruction.refuse("write HEALTHCHECK CMD and a command, or HEALTHCHECK NONE");
        }
        if (METADATA.contains(keyword)) {
            return;
        }
        Set<String> flags = FLAGS.get(keyword);
        if (flags == null) {
            throw instruction.refuse(
                    "%.40s is no instruction; check its spelling, and that the line before it ends with %c"
                            .formatted(keyword, escape));
        }
        for (String flag : instruction.flags().keySet()) {
            if (!flags.contains(flag)) {
                throw instruction.refuse("%s --%.40s isn't supported; leave it out".formatted(keyword, flag));
            }
            checkFlag(instruction, flag);
        }
        if (instruction.arguments().isEmpty()
                || instruction.array().filter(List::isEmpty).isPresent()) {
            throw instruction.refuse(keyword + " needs an argument");
        }
        switch (keyword) {
            case "SHELL" -> {
                if (instruction.array().isEmpty()) {
                    throw instruction.refuse("write SHELL as JSON, such as [\"/bin/bash\", \"-c\"]");
                }
            }
            case "RUN" -> instruction.flagValues("mount").forEach(mount -> checkMount(instruction, mount));
            case "ONBUILD" -> parseTrigger(instruction.withDocuments(), instruction.line());
            case "ENV" -> pairs(instruction);
            case "ARG" ->
                Instruction.checkCount(instruction.line(), pairs(instruction).size(), "names");
            case "COPY", "ADD" -> checkPaths(instruction);
            default -> {}
        }
    }

    private static void checkFlag(Instruction instruction, String flag) {
        List<String> values = instruction.flagValues(flag);
        if (!REPEATABLE.contains(flag) && values.stream().distinct().count() > 1) {
            throw instruction.refuse("--%s is given twice; leave one out".formatted(flag));
        }
        if (SWITCHES.contains(flag) && !values.getFirst().matches("(?i)|true|false")) {
            throw instruction.refuse("--%s must be true or false".formatted(flag));
        }
        List<String> choices = CHOICES.get(flag);
        if (choices != null && !choices.contains(values.getFirst())) {
            throw instruction.refuse("--%s must be one of %s".formatted(flag, String.join(", ", choices)));
        }
        if (!SWITCHES.contains(flag) && values.contains("")) {
            throw instruction.refuse("--%s needs a value; write --%s=VALUE".formatted(flag, flag));
        }
    }

    private static void checkMount(Instruction instruction, String mount) {
        try {
            var _ = new MountOptions(mount, UnaryOperator.identity());
        } catch (FirepitException e) {
            throw instruction.refuse(String.valueOf(e.getMessage()));
        }
    }

    private void checkPaths(Instruction instruction) {
        List<String> paths = paths(instruction);
        if (paths.isEmpty() || paths.size() + instruction.documents().size() < 2) {
            throw instruction.refuse(instruction.keyword() + " needs a source and a destination");
        }
    }

    /** The sources of a COPY or ADD, except for here-documents, followed by its destination. */
    public List<String> paths(Instruction instruction) {
        return instruction.array().orElseGet(() -> {
            String rest = instruction.arguments();
            for (var document : instruction.documents()) {
                rest = rest.replace(document.marker(), " ");
            }
            return new WordExpander(escape, Map.of()).split(rest);
        });
    }

    /** The names and values of an ENV in either form, or of an ARG, where a value may be absent. */
    public List<Map.Entry<String, Optional<String>>> pairs(Instruction instruction) {
        List<String> words = new WordExpander(escape, Map.of()).split(instruction.arguments());
        boolean env = instruction.keyword().equals("ENV");
        if (env && words.size() > 1 && !words.getFirst().contains("=")) {
            return List.of(Map.entry(
                    words.getFirst(),
                    Optional.of(instruction
                            .arguments()
                            .substring(words.getFirst().length())
                            .strip())));
        }
        return words.stream()
                .map(word -> {
                    String[] parts = word.split("=", 2);
                    if (parts[0].isEmpty() || (env && parts.length == 1)) {
                        throw instruction.refuse(
                                "'%s' must be NAME=VALUE; quote a value that has spaces".formatted(word));
                    }
                    return Map.entry(parts[0], parts.length == 2 ? Optional.of(parts[1]) : Optional.<String>empty());
                })
                .toList();
    }

    /** Returns the index of the stage with this name. */
    public Optional<Integer> stageNamed(String name) {
        return IntStream.range(0, stages.size())
                .filter(i -> name.equalsIgnoreCase(stages.get(i).name))
                .boxed()
                .findFirst();
    }
}
