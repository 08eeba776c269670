package dev.firepit.build.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.build.dockerfile.Dockerfile;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.build.dockerfile.Instruction;
import dev.firepit.build.dockerfile.WordExpander;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.CommandDefaults;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Applies the instructions of a Dockerfile to one stage. */
final class InstructionRunner {
    private static final String SCRIPT = "/run/firepit/step";

    private final Dockerfile file;
    private final Stage stage;
    private final Map<String, String> buildArgs;
    private final Map<String, String> globals;
    private final Map<String, String> args = new HashMap<>();
    private List<String> shell;

    /** {@code given} holds the build's arguments, and {@code globals} those declared before the first FROM. */
    InstructionRunner(
            Dockerfile file,
            Stage stage,
            Map<String, String> buildArgs,
            Map<String, String> globals,
            Optional<InstructionRunner> parent) {
        this.file = file;
        this.stage = stage;
        this.buildArgs = buildArgs;
        this.globals = globals;
        shell = parent.map(run -> run.shell).orElse(List.of("/bin/sh", "-c"));
        parent.ifPresent(run -> args.putAll(run.args));
    }

    Stage stage() {
        return stage;
    }

    /** Applies an ARG. Each name gets the build's argument, or else the ARG's default, or else the global value. */
    static void declare(
            Dockerfile file,
            Instruction instruction,
            Map<String, String> buildArgs,
            Map<String, String> outer,
            Map<String, String> visible,
            Map<String, String> into) {
        var words = new WordExpander(file.escape(), visible);
        for (var pair : file.pairs(instruction)) {
            Optional.ofNullable(buildArgs.get(pair.getKey()))
                    .or(() -> pair.getValue().map(words::expand))
                    .or(() -> Optional.ofNullable(outer.get(pair.getKey())))
                    .ifPresent(value -> into.put(pair.getKey(), value));
        }
        RequestLimits.checkEnv(into);
    }

    void apply(Instruction instruction, Supplier<CopySource> copySource) {
        var words = new WordExpander(file.escape(), variables());
        CommandDefaults defaults = stage.defaults();
        switch (instruction.keyword()) {
            case "ARG" -> declare(file, instruction, buildArgs, globals, variables(), args);
            case "ENV" -> {
                var added = new HashMap<String, String>();
                file.pairs(instruction)
                        .forEach(pair -> added.put(
                                words.expand(pair.getKey()),
                                words.expand(pair.getValue().orElseThrow())));
                stage.setDefaults(defaults.withEnv(added));
            }
            case "USER" -> stage.setDefaults(defaults.withUser(words.expand(instruction.arguments())));
            case "SHELL" -> shell = instruction.array().orElseThrow();
            case "WORKDIR" -> {
                String path = Glob.resolve(workdir(), words.expand(instruction.arguments()));
                stage.makeFolder(user(), path);
                stage.setDefaults(defaults.withWorkdir(path));
            }
            case "RUN" -> run(instruction);
            case "COPY", "ADD" -> copy(instruction, words, copySource);
            case "CMD", "ENTRYPOINT", "EXPOSE", "HEALTHCHECK" ->
                stage.service().apply(instruction, shell, words::expand);
            default -> {}
        }
    }

    /** The variables that an instruction can use. An ENV takes precedence over an ARG of the same name. */
    private Map<String, String> variables() {
        var variables = new HashMap<>(args);
        variables.putAll(stage.variables());
        return variables;
    }

    private String user() {
        return stage.defaults().stepsAsRoot()
                ? CommandDefaults.ROOT
                : stage.defaults().user();
    }

    private String workdir() {
        return requireNonNullElse(stage.defaults().workdir(), "/");
    }

    private void run(Instruction instruction) {
        CommandDefaults as = stage.defaults()
                .withEnv(args)
                .withEnv(stage.defaults().env())
                .withUser(user())
                .withWorkdir(workdir());
        List<Instruction.HereDocument> documents = instruction.documents();
        var script = new StringBuilder(instruction.arguments());
        if (documents.size() == 1 && documents.getFirst().marker().equals(instruction.arguments())) {
            String body = documents.getFirst().body();
            if (body.startsWith("#!")) {
                stage.run(
                        files -> {
                            files.write(
                                    CommandDefaults.ROOT,
                                    SCRIPT,
                                    new ByteArrayInputStream(body.getBytes(UTF_8)),
                                    OptionalInt.of(0755));
                            return List.of(SCRIPT);
                        },
                        body,
                        as);
                return;
            }
            script = new StringBuilder(body);
        } else {
            for (var document : documents) {
                script.append('\n').append(document.body()).append(document.name());
            }
        }
        List<String> argv = instruction
                .array()
                .orElse(Stream.concat(shell.stream(), Stream.of(script.toString()))
                        .toList());
        stage.run(_ -> argv, argv, as);
    }

    private void copy(Instruction instruction, WordExpander words, Supplier<CopySource> copySource) {
        List<String> paths = file.paths(instruction).stream()
                .map(instruction.array().isPresent() ? words::expandBody : words::expand)
                .toList();
        var parts = new ArrayList<CopyInstruction.Part>();
        paths.subList(0, paths.size() - 1).forEach(path -> parts.add(new CopyInstruction.Part(copySource.get(), path)));
        for (var document : instruction.documents()) {
            parts.add(new CopyInstruction.Part(
                    new InlineFile(document.expands() ? words.expandBody(document.body()) : document.body()),
                    document.name()));
        }
        // As in Docker, a numeric user without a group is also used as the group.
        String owner = instruction
                .flag("chown")
                .map(words::expand)
                .map(name -> name.matches("\\d+") ? name + ":" + name : name)
                .orElse(null);
        new CopyInstruction(
                        parts,
                        CopyDestination.resolve(workdir(), paths.getLast()),
                        owner,
                        instruction.flag("chmod").map(words::expand).orElse(null),
                        instruction.keyword().equals("ADD"))
                .applyTo(stage);
    }
}
