package dev.firepit.build.dockerfile;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.DockerfileSettings;
import dev.firepit.sandbox.template.ImageService;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the instructions of one stage into actions, and keeps its variables, its shell and its ONBUILD triggers. */
final class StageEvaluator {
    private static final List<String> DEFAULT_SHELL = List.of("/bin/sh", "-c");

    private final Dockerfile file;
    private final Map<String, String> buildArgs;
    private final Map<String, String> globals;
    private final Function<String, FileOrigin> origins;
    private final boolean knowsBase;
    private final Map<String, String> env;

    /** The ARGs that no later ENV has replaced. As in BuildKit, an ARG hides an earlier ENV from this stage's steps. */
    private final Map<String, String> args = new HashMap<>();

    private final List<String> triggers = new ArrayList<>();
    private List<String> shell;

    /** It is null while it depends on a base that hasn't been looked up. */
    private @Nullable String workdir;

    /**
     * Begins a stage.
     *
     * @param globals the ARGs from before the first FROM
     * @param base empty if the base hasn't been looked up, so that it may set any variable
     * @param origins resolves the name in a {@code --from}
     */
    StageEvaluator(
            Dockerfile file,
            Map<String, String> buildArgs,
            Map<String, String> globals,
            Optional<BuildPlan.BaseConfig> base,
            Function<String, FileOrigin> origins) {
        this.file = file;
        this.buildArgs = buildArgs;
        this.globals = globals;
        this.origins = origins;
        knowsBase = base.isPresent();
        env = new HashMap<>(base.map(BuildPlan.BaseConfig::env).orElse(Map.of()));
        shell = base.map(config -> config.settings().shell()).orElse(List.of());
        workdir = base.map(BuildPlan.BaseConfig::workdir).orElse(null);
    }

    /** Begins a stage that is based on this one. */
    StageEvaluator child(Function<String, FileOrigin> childsOrigins) {
        var config = new BuildPlan.BaseConfig(env, "/", settings());
        var child =
                new StageEvaluator(file, buildArgs, globals, Optional.of(config).filter(_ -> knowsBase), childsOrigins);
        child.env.putAll(env);
        child.shell = shell;
        child.workdir = workdir;
        child.args.putAll(args);
        child.args.keySet().removeAll(env.keySet());
        return child;
    }

    DockerfileSettings settings() {
        return new DockerfileSettings(shell, triggers);
    }

    boolean knowsBase() {
        return knowsBase;
    }

    int variableCount() {
        return env.size() + args.size();
    }

    /** Returns the expander for the next instruction. */
    WordExpander words(char escape) {
        var variables = new HashMap<>(env);
        variables.putAll(args);
        if (knowsBase) {
            variables.putIfAbsent("PATH", CommandDefaults.DEFAULT_PATH);
        }
        return new WordExpander(escape, variables);
    }

    /** Treats what an ENV, ARG or WORKDIR has set as unknown, since it used a variable that the base may set. */
    void forget(Instruction instruction) {
        if (instruction.keyword().equals("WORKDIR")) {
            workdir = null;
        } else if (instruction.keyword().matches("ENV|ARG")) {
            for (var pair : file.pairs(instruction)) {
                env.remove(pair.getKey());
                args.remove(pair.getKey());
            }
        }
    }

    PlannedAction evaluate(Instruction instruction, WordExpander words) {
        String arguments = instruction.arguments();
        return switch (instruction.keyword()) {
            case "RUN" -> run(instruction, words);
            case "COPY", "ADD" -> copy(instruction, words);
            case "ENV" -> setEnv(instruction, words);
            case "USER" -> new PlannedAction.SetUser(words.expand(arguments));
            case "WORKDIR" -> setWorkdir(words.expand(arguments));
            case "EXPOSE" -> expose(words.expand(arguments));
            case "CMD", "ENTRYPOINT", "HEALTHCHECK" -> new PlannedAction.DescribeService(shell(), arguments);
            default -> {
                remember(instruction, words);
                yield new PlannedAction.None();
            }
        };
    }

    private void remember(Instruction instruction, WordExpander words) {
        switch (instruction.keyword()) {
            case "ARG" -> declare(file.pairs(instruction), buildArgs, globals, words, args);
            case "SHELL" -> shell = instruction.array().orElseThrow();
            case "ONBUILD" -> triggers.add(instruction.withDocuments());
            default -> {}
        }
    }

    /** Applies an ARG. Each name gets the build's argument, or else the ARG's default, or else the global value. */
    static void declare(
            List<Map.Entry<String, Optional<String>>> pairs,
            Map<String, String> buildArgs,
            Map<String, String> globals,
            WordExpander words,
            Map<String, String> into) {
        for (var pair : pairs) {
            Optional.ofNullable(buildArgs.get(pair.getKey()))
                    .or(() -> pair.getValue().map(words::expand))
                    .or(() -> Optional.ofNullable(globals.get(pair.getKey())))
                    .ifPresent(value -> {
                        into.put(pair.getKey(), value);
                        // The next name of the same instruction can use it.
                        words.define(pair.getKey(), value);
                    });
        }
        RequestLimits.checkEnv(into);
    }

    private List<String> shell() {
        return shell.isEmpty() ? DEFAULT_SHELL : shell;
    }

    private PlannedAction expose(String ports) {
        for (String range : ports.split("\\s+", -1)) {
            var _ = range.isEmpty() ? ImageService.NONE : ImageService.NONE.exposing(range);
        }
        return new PlannedAction.DescribeService(shell(), ports);
    }

    private PlannedAction setEnv(Instruction instruction, WordExpander words) {
        var added = new HashMap<String, String>();
        for (var pair : file.pairs(instruction)) {
            added.put(words.expand(pair.getKey()), words.expand(pair.getValue().orElseThrow()));
        }
        env.putAll(added);
        args.keySet().removeAll(added.keySet());
        RequestLimits.checkEnv(env);
        return new PlannedAction.SetEnv(added);
    }

    private PlannedAction setWorkdir(String path) {
        workdir = resolve(path).orElse(null);
        return new PlannedAction.SetWorkdir(path);
    }

    /** Returns the absolute path, unless that depends on a working folder that isn't known. */
    private Optional<String> resolve(String path) {
        return Optional.ofNullable(path.startsWith("/") ? "/" : workdir).map(folder -> Glob.resolve(folder, path));
    }

    private Mount mount(String text, WordExpander words) {
        var options = new MountOptions(text, words::expand);
        Mount mount = options.toMount(origins);
        if (options.writtenTarget().flatMap(this::resolve).filter("/"::equals).isPresent()) {
            throw new FirepitException(
                    INVALID_REQUEST, "nothing can be mounted at /; choose another target, or set a WORKDIR first");
        }
        return mount;
    }

    private PlannedAction run(Instruction instruction, WordExpander words) {
        List<Mount> mounts = instruction.flagValues("mount").stream()
                .map(text -> mount(text, words))
                .toList();
        boolean offline = instruction.flag("network").filter("none"::equals).isPresent();
        List<Instruction.HereDocument> documents = instruction.documents();
        boolean onlyDocument =
                documents.size() == 1 && documents.getFirst().marker().equals(instruction.arguments());
        String script = onlyDocument ? documents.getFirst().body() : instruction.withDocuments();
        if (onlyDocument && script.startsWith("#!")) {
            return new PlannedAction.Run(List.of(), script, Map.copyOf(args), mounts, offline);
        }
        List<String> argv = instruction
                .array()
                .orElse(Stream.concat(shell().stream(), Stream.of(script)).toList());
        return new PlannedAction.Run(argv, null, Map.copyOf(args), mounts, offline);
    }

    private PlannedAction copy(Instruction instruction, WordExpander words) {
        List<String> paths = file.paths(instruction).stream()
                .map(instruction.array().isPresent() ? words::expandBody : words::expand)
                .toList();
        var sources = new ArrayList<PlannedAction.Source>();
        paths.subList(0, paths.size() - 1).forEach(path -> sources.add(source(instruction, path, words)));
        for (var document : instruction.documents()) {
            sources.add(new PlannedAction.Document(
                    document.name(), document.expands() ? words.expandDocument(document.body()) : document.body()));
        }
        if (option(instruction, "checksum", words).isPresent()
                && (sources.size() > 1 || !(sources.getFirst() instanceof PlannedAction.Download))) {
            throw new FirepitException(INVALID_REQUEST, "--checksum needs exactly one source, which must be a URL");
        }
        return new PlannedAction.Copy(
                sources,
                paths.getLast(),
                // As in Docker, a numeric user without a group is also used as the group.
                option(instruction, "chown", words)
                        .map(name -> name.matches("\\d+") ? name + ":" + name : name)
                        .orElse(null),
                option(instruction, "chmod", words).map(FileMode::new).orElse(null),
                instruction.isOn("parents", false),
                instruction.flagValues("exclude"));
    }

    private PlannedAction.Source source(Instruction instruction, String path, WordExpander words) {
        boolean adds = instruction.keyword().equals("ADD");
        Optional<RemoteSource> remote = RemoteSource.parse(
                path, option(instruction, "checksum", words), instruction.isOn("keep-git-dir", false));
        if (remote.isEmpty()) {
            FileOrigin from = instruction.flag("from").map(origins).orElseGet(FileOrigin.Context::new);
            return new PlannedAction.Files(from, path, instruction.isOn("unpack", adds));
        }
        if (!adds) {
            throw new FirepitException(INVALID_REQUEST, "COPY takes only local files; use ADD for a URL");
        }
        return new PlannedAction.Download(remote.get(), instruction.isOn("unpack", false));
    }

    private static Optional<String> option(Instruction instruction, String name, WordExpander words) {
        return instruction.flag(name).map(words::expand).filter(value -> !value.isEmpty());
    }
}
