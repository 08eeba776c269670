package dev.firepit.build.dockerfile;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.BuildPlan.BaseConfig;
import dev.firepit.build.dockerfile.BuildPlan.PlannedStage;
import dev.firepit.build.dockerfile.BuildPlan.Step;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes a {@link BuildPlan}: it evaluates the target stage, and every stage that turns out to be needed for it. */
final class BuildPlanner {
    /** Variables and triggers can make a small file into a large plan, so its size is limited too. */
    private static final long MAX_COST = 16 << 20;

    private static final int COST_OF_A_STEP = 4096;
    private static final int COST_OF_A_VARIABLE = 16;

    private final Dockerfile file;
    private final Map<String, String> args;
    private final BuildPlan.Bases bases;
    private final Map<String, String> globals = new HashMap<>();
    private final Map<String, Optional<BaseConfig>> configs = new LinkedHashMap<>();
    private final Map<Integer, StageEvaluator> evaluators = new HashMap<>();
    private final SortedMap<Integer, PlannedStage> planned = new TreeMap<>();
    private final TreeSet<Integer> needed = new TreeSet<>();
    private long cost;

    BuildPlanner(Dockerfile file, Map<String, String> args, BuildPlan.Bases bases) {
        this.file = file;
        this.args = args;
        this.bases = bases;
    }

    BuildPlan plan(@Nullable String target) {
        int last = target == null
                ? file.stages().size() - 1
                : file.stageNamed(target)
                        .orElseThrow(() -> FirepitException.invalid(
                                "target", "the Dockerfile has no stage named '%s'".formatted(target)));
        declareGlobals(requireNonNullElse(file.stages().get(last).name(), "default"));
        // A stage can need only earlier ones, so one pass backward finds them all.
        for (Integer index = last; index != null; index = needed.lower(index)) {
            planWithAncestors(index);
        }
        return new BuildPlan(List.copyOf(planned.values()), List.copyOf(configs.keySet()));
    }

    private void declareGlobals(String target) {
        for (String side : List.of("BUILD", "TARGET")) {
            Map.of("PLATFORM", "linux/amd64", "OS", "linux", "ARCH", "amd64", "OSVERSION", "", "VARIANT", "")
                    .forEach((name, value) -> globals.put(side + name, value));
        }
        globals.put("TARGETSTAGE", target);
        globals.replaceAll(args::getOrDefault);
        for (Instruction instruction : file.preamble()) {
            var words = new WordExpander(file.escape(), globals);
            refusingByLine(instruction, () -> {
                StageEvaluator.declare(file.pairs(instruction), args, Map.of(), words, globals);
                return globals;
            });
            spend(instruction, words.cost() + (long) COST_OF_A_VARIABLE * globals.size());
        }
    }

    /** A stage takes its variables from its base, so the base must be evaluated first. */
    private void planWithAncestors(int index) {
        var chain = new ArrayList<Integer>();
        for (FileOrigin next = new FileOrigin.EarlierStage(index);
                next instanceof FileOrigin.EarlierStage(int stage) && !planned.containsKey(stage);
                next = baseOf(stage)) {
            chain.add(stage);
        }
        chain.reversed().forEach(this::planStage);
    }

    private FileOrigin baseOf(int index) {
        Dockerfile.Section section = file.stages().get(index);
        return refusingByLine(section.from(), () -> {
            String platform =
                    section.from().flag("platform").map(this::expandGlobally).orElse("linux/amd64");
            if (!platform.matches("linux|(linux/)?(amd64|x86_64)(/v\\d)?")) {
                throw refuse("the platform '%.40s' can't run here; use linux/amd64".formatted(platform));
            }
            String name = expandGlobally(section.base());
            if (name.isEmpty()) {
                throw refuse("'%.80s' is empty; declare its ARG before the first FROM, with a default or --build-arg"
                        .formatted(section.base()));
            }
            return stageNamed(name)
                    .filter(found -> found < index)
                    .<FileOrigin>map(FileOrigin.EarlierStage::new)
                    .orElseGet(() -> new FileOrigin.External(name));
        });
    }

    private void planStage(int index) {
        Dockerfile.Section section = file.stages().get(index);
        var from = new Step(section.from(), false, true, new PlannedAction.None());
        FileOrigin base = baseOf(index);
        Function<String, FileOrigin> origins = name -> originOf(index, expandGlobally(name));
        StageEvaluator evaluator;
        List<String> triggers;
        if (base instanceof FileOrigin.EarlierStage(int parent)) {
            evaluator = requireNonNull(evaluators.get(parent)).child(origins);
            triggers = requireNonNull(planned.get(parent)).settings().onBuild();
        } else {
            Optional<BaseConfig> config = lookUp((FileOrigin.External) base, from);
            evaluator = new StageEvaluator(file, args, globals, config, origins);
            triggers = config.map(known -> known.settings().onBuild()).orElse(List.of());
        }
        var steps = new ArrayList<Step>();
        for (String trigger : triggers) {
            spend(section.from(), trigger.length());
            steps.add(evaluate(evaluator, Dockerfile.parseTrigger(trigger, from.line()), true));
        }
        section.instructions().forEach(instruction -> steps.add(evaluate(evaluator, instruction, false)));
        evaluators.put(index, evaluator);
        planned.put(index, new PlannedStage(index, from, base, steps, evaluator.settings()));
    }

    private Step evaluate(StageEvaluator evaluator, Instruction instruction, boolean isTrigger) {
        WordExpander words = evaluator.words(file.escape());
        PlannedAction action;
        try {
            action = evaluator.evaluate(instruction, words);
        } catch (FirepitException e) {
            if (evaluator.knowsBase() || !words.metUnsetVariable() || words.metBadSyntax()) {
                throw instruction.refuse((isTrigger ? "in its base's ONBUILD, " : "") + e.getMessage());
            }
            action = new PlannedAction.None();
        }
        spend(instruction, words.cost() + (long) COST_OF_A_VARIABLE * evaluator.variableCount());
        var step = new Step(instruction, isTrigger, evaluator.knowsBase() || !words.metUnsetVariable(), action);
        if (!step.isCertain()) {
            evaluator.forget(instruction);
        }
        originsOf(step).forEach(origin -> {
            if (origin instanceof FileOrigin.External external) {
                var _ = lookUp(external, step);
            }
        });
        return step;
    }

    private static Stream<FileOrigin> originsOf(Step step) {
        Stream<FileOrigin> copied = step.sources().stream()
                .flatMap(source ->
                        source instanceof PlannedAction.Files files ? Stream.of(files.from()) : Stream.empty());
        Stream<FileOrigin> mounted = step.mounts().stream().flatMap(mount -> switch (mount) {
            case Mount.Bind bind -> Stream.of(bind.from());
            case Mount.Cache cache -> Stream.ofNullable(cache.seed());
            default -> Stream.empty();
        });
        return Stream.concat(copied, mounted);
    }

    private Optional<BaseConfig> lookUp(FileOrigin.External base, Step step) {
        return configs.computeIfAbsent(base.name(), name -> bases.lookUp(name, step.title(), step.line()));
    }

    private FileOrigin originOf(int index, String name) {
        Optional<Integer> stage = stageNamed(name);
        if (stage.filter(found -> found >= index).isPresent()) {
            throw refuse("'%.80s' isn't an earlier stage; move that stage above this one".formatted(name));
        }
        stage.ifPresent(needed::add);
        return stage.<FileOrigin>map(FileOrigin.EarlierStage::new).orElseGet(() -> new FileOrigin.External(name));
    }

    private Optional<Integer> stageNamed(String name) {
        return name.matches("\\d{1,4}") ? Optional.of(Integer.valueOf(name)) : file.stageNamed(name);
    }

    private String expandGlobally(String word) {
        var words = new WordExpander(file.escape(), globals);
        String expanded = words.expand(word);
        cost += words.cost();
        if (cost > MAX_COST) {
            throw refuse("the build grows too large; put large values in files");
        }
        return expanded;
    }

    private void spend(Instruction instruction, long more) {
        cost += COST_OF_A_STEP + more;
        if (cost > MAX_COST) {
            throw instruction.refuse(
                    "with its variables and triggers expanded, the build grows too large; put large values in files");
        }
    }

    private static <T> T refusingByLine(Instruction instruction, Supplier<T> work) {
        try {
            return work.get();
        } catch (FirepitException e) {
            throw instruction.refuse(String.valueOf(e.getMessage()));
        }
    }

    private static FirepitException refuse(String problem) {
        return new FirepitException(INVALID_REQUEST, problem);
    }
}
