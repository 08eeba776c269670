package dev.firepit.build;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.dockerfile.Glob;
import dev.firepit.dockerfile.Words;
import dev.firepit.template.Defaults;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Builds {@link Source.Steps}. They run in a login shell as {@code user}, and begin in that account's home. */
final class StepsRun {
    private static final String USER = "user";

    private final Job job;
    private final Source.Steps source;
    private final Foundations foundations;
    private final Stages stages;

    StepsRun(Job job, Source.Steps source, Foundations foundations, Stages stages) {
        this.job = job;
        this.source = source;
        this.foundations = foundations;
        this.stages = stages;
    }

    Foundation build() {
        job.log().step("FROM " + source.base());
        try (Stage stage = stages.open(
                job,
                source.onTemplate()
                        ? foundations.ofTemplate(job, source.base())
                        : foundations.ofImage(job, source.base()))) {
            if (!source.onTemplate() && !stage.defaults().user().equals(USER)) {
                becomes(stage, USER);
                stage.step("open folders", Accounts::openSharedFolders);
                if ("/".equals(stage.defaults().workdir())) {
                    stage.setDefaults(stage.defaults().withWorkdir(null));
                }
            }
            int number = 0;
            for (Step step : source.steps()) {
                if (step.forced()) {
                    stage.force();
                }
                String title = title(step.action()).replaceAll("\\s+", " ");
                number++;
                job.part(number, "step %d, %.200s".formatted(number, title), () -> apply(stage, step.action()));
            }
            return stage.result();
        }
    }

    private static String title(Step.Action action) {
        return switch (action) {
            case Step.Run run -> "RUN " + run.script();
            case Step.CopyFiles copy -> "COPY %s %s".formatted(copy.pattern(), copy.destination());
            case Step.SetEnv env -> "ENV " + String.join(" ", env.variables().keySet());
            case Step.SetWorkdir workdir -> "WORKDIR " + workdir.path();
            case Step.SetUser user -> "USER " + user.name();
        };
    }

    private void apply(Stage stage, Step.Action action) {
        Defaults defaults = stage.defaults();
        String folder = requireNonNullElse(defaults.workdir(), Accounts.home(defaults.user()));
        switch (action) {
            case Step.Run(String script, String user) ->
                stage.run(
                        files -> List.of(defaults.shell(files), "-l", "-c", "--", script),
                        List.of("login", script),
                        user == null ? defaults : defaults.withUser(user));
            case Step.CopyFiles copy -> {
                // The upload holds only what the pattern chose, so all below its plain beginning is wanted.
                String plain = Glob.partsOf(copy.pattern()).stream()
                        .takeWhile(part -> !Glob.isWild(part) && !part.contains("{"))
                        .collect(Collectors.joining("/"));
                var part = new Copy.Part(new ContextFiles(job, copy.upload(), true), plain);
                new Copy(
                                List.of(part),
                                Copy.resolve(folder, copy.destination()),
                                requireNonNullElse(copy.owner(), defaults.user()),
                                copy.mode(),
                                false)
                        .into(stage);
            }
            case Step.SetEnv(var variables) ->
                variables.forEach((name, value) -> {
                    Map<String, String> known = stage.variables();
                    known.putIfAbsent("HOME", Accounts.home(defaults.user()));
                    stage.setDefaults(stage.defaults().withEnv(Map.of(name, new Words('\\', known).expandBody(value))));
                });
            case Step.SetWorkdir(String path) -> {
                stage.makeFolder(defaults.user(), Glob.resolve(folder, path));
                stage.setDefaults(defaults.withWorkdir(Glob.resolve(folder, path)));
            }
            case Step.SetUser(String name) -> becomes(stage, name);
        }
    }

    private static void becomes(Stage stage, String user) {
        if (Accounts.couldBeMade(user)) {
            stage.step(List.of("account", user), files -> Accounts.ensure(files, user));
        }
        stage.setDefaults(stage.defaults().withUser(user));
    }
}
