package dev.firepit.build.jobs;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.build.dockerfile.FileMode;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.build.dockerfile.WordExpander;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.DockerfileSettings;
import java.util.List;
import java.util.Map;

/** Builds {@link BuildSource.Steps}. They run in a login shell as {@code user}, and begin in that account's home. */
final class StepsBuilder {
    private static final String USER = "user";

    private final BuildJob job;
    private final BuildSource.Steps source;
    private final BaseDiskResolver baseDisks;
    private final StageFactory stages;

    StepsBuilder(BuildJob job, BuildSource.Steps source, BaseDiskResolver baseDisks, StageFactory stages) {
        this.job = job;
        this.source = source;
        this.baseDisks = baseDisks;
        this.stages = stages;
    }

    BaseDisk build() {
        job.log().step("FROM " + source.base());
        try (Stage stage = stages.open(
                job,
                source.onTemplate()
                        ? baseDisks.ofTemplate(job, source.base())
                        : baseDisks.ofImage(job, source.base()))) {
            if (!source.onTemplate() && !stage.defaults().user().equals(USER)) {
                switchUser(stage, USER);
                stage.step("open folders", GuestAccounts::openSharedFolders);
                if ("/".equals(stage.defaults().workdir())) {
                    stage.setDefaults(stage.defaults().withWorkdir(null));
                }
            }
            int number = 0;
            for (BuildStep step : source.steps()) {
                if (step.forced()) {
                    stage.force();
                }
                String title = title(step.action()).replaceAll("\\s+", " ");
                number++;
                job.runStep(number, "step %d, %.200s".formatted(number, title), () -> apply(stage, step.action()));
            }
            return stage.result(DockerfileSettings.NONE);
        }
    }

    private static String title(BuildStep.Action action) {
        return switch (action) {
            case BuildStep.Run run -> "RUN " + run.script();
            case BuildStep.CopyFiles copy -> "COPY %s %s".formatted(copy.pattern(), copy.destination());
            case BuildStep.SetEnv env ->
                "ENV " + String.join(" ", env.variables().keySet());
            case BuildStep.SetWorkdir workdir -> "WORKDIR " + workdir.path();
            case BuildStep.SetUser user -> "USER " + user.name();
        };
    }

    private void apply(Stage stage, BuildStep.Action action) {
        CommandDefaults defaults = stage.defaults();
        String folder = requireNonNullElse(defaults.workdir(), GuestAccounts.home(defaults.user()));
        switch (action) {
            case BuildStep.Run(String script, String user) ->
                stage.run(
                        files -> List.of(defaults.shell(files), "-l", "-c", "--", script),
                        List.of("login", script),
                        user == null ? defaults : defaults.withUser(user));
            case BuildStep.CopyFiles copy -> {
                var part = new CopyInstruction.Part(
                        ContextFiles.of(job, copy.upload(), true), copy.source(), PathFilter.ALL, false);
                new CopyInstruction(
                                List.of(part),
                                CopyDestination.resolve(folder, copy.destination()),
                                requireNonNullElse(copy.owner(), defaults.user()),
                                copy.mode() == null ? null : new FileMode(copy.mode()))
                        .applyTo(stage);
            }
            case BuildStep.SetEnv(var variables) ->
                variables.forEach((name, value) -> {
                    Map<String, String> known = stage.variables();
                    known.putIfAbsent("HOME", GuestAccounts.home(defaults.user()));
                    stage.setDefaults(
                            stage.defaults().withEnv(Map.of(name, new WordExpander('\\', known).expandBody(value))));
                });
            case BuildStep.SetWorkdir(String path) -> {
                stage.makeFolder(defaults.user(), Glob.resolve(folder, path));
                stage.setDefaults(defaults.withWorkdir(Glob.resolve(folder, path)));
            }
            case BuildStep.SetUser(String name) -> switchUser(stage, name);
        }
    }

    private static void switchUser(Stage stage, String user) {
        if (GuestAccounts.isCreatable(user)) {
            stage.step(List.of("account", user), files -> GuestAccounts.ensure(files, user));
        }
        stage.setDefaults(stage.defaults().withUser(user));
    }
}
