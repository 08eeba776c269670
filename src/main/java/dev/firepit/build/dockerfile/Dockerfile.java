package dev.firepit.build.dockerfile;

import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A parsed Dockerfile. Parsing refuses every instruction and flag that Firepit doesn't support.
 *
 * @param preamble the ARG instructions before the first FROM
 */
public record Dockerfile(char escape, List<Instruction> preamble, List<Section> stages) {
    /** The instructions that only describe an image, and so change nothing in a template. */
    public static final Set<String> METADATA =
            Set.of("CMD", "ENTRYPOINT", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER", "STOPSIGNAL", "VOLUME");

    private static final int MAX_LENGTH = 1 << 20;
    private static final int MAX_INSTRUCTIONS = 1000;
    private static final Pattern REMOTE = Pattern.compile("[\"']?([a-z]+://|git@)");
    private static final Map<String, Set<String>> FLAGS = Map.of(
            "FROM", Set.of("platform"),
            "RUN", Set.of("mount"),
            "COPY", Set.of("from", "chown", "chmod", "link"),
            "ADD", Set.of("chown", "chmod", "link"),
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
        if (METADATA.contains(keyword)) {
            return;
        }
        Set<String> flags = FLAGS.get(keyword);
        if (flags == null) {
            throw instruction.refuse("%s isn't supported; use %s"
                    .formatted(
                            keyword.substring(0, Math.min(keyword.length(), 40)),
                            String.join(", ", new TreeSet<>(FLAGS.keySet()))));
        }
        for (String flag : instruction.flags().keySet()) {
            if (!flags.contains(flag)) {
                throw instruction.refuse("%s --%s isn't supported; leave it out".formatted(keyword, flag));
            }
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
            case "RUN" ->
                instruction.flag("mount").ifPresent(mounts -> {
                    // A cache mount only saves time, so the step has the same result without it.
                    if (!Stream.of(mounts.split(" ", -1)).allMatch(Dockerfile::isCache)) {
                        throw instruction.refuse(
                                "RUN --mount is supported only with type=cache; COPY the files, or give the build a --secret");
                    }
                });
            case "ENV" -> pairs(instruction);
            case "ARG" ->
                Instruction.checkCount(instruction.line(), pairs(instruction).size(), "names");
            case "COPY", "ADD" -> checkPaths(instruction);
            default -> {}
        }
    }

    private static boolean isCache(String mount) {
        String options = "," + mount + ",";
        return options.contains(",type=cache,") && !options.contains(",from=");
    }

    private void checkPaths(Instruction instruction) {
        List<String> paths = paths(instruction);
        if (paths.size() + instruction.documents().size() < 2) {
            throw instruction.refuse(instruction.keyword() + " needs a source and a destination");
        }
        if (paths.stream().anyMatch(path -> REMOTE.matcher(path).lookingAt())) {
            throw instruction.refuse("a source must be a local file; download with RUN instead");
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

    /** Whether any instruction reads the build context. */
    public boolean copiesFiles() {
        return stages.stream()
                .flatMap(stage -> stage.instructions.stream())
                .anyMatch(step -> step.keyword().matches("COPY|ADD")
                        && step.flag("from").isEmpty()
                        && paths(step).size() > 1);
    }
}
