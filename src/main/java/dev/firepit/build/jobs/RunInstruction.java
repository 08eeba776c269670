package dev.firepit.build.jobs;

import static dev.firepit.sandbox.template.CommandDefaults.ROOT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.build.dockerfile.PlannedAction;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.agent.GuestFiles;
import java.io.ByteArrayInputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/** A RUN of a Dockerfile: its command, with its mounts and its network. */
final class RunInstruction {
    /** It is in memory, in a folder that no step has a reason to mount over. */
    private static final String SCRIPT = "/dev/firepit-step";

    /** These build arguments reach every command without an ARG, and are no part of the cache's key. */
    private static final String PROXY_ARGS = "(?i)(https?|ftp|all|no)_proxy";

    private final Stage stage;
    private final PlannedAction.Run run;
    private final RunMounts mounts;
    private final Map<String, String> buildArgs;

    RunInstruction(Stage stage, PlannedAction.Run run, RunMounts mounts, Map<String, String> buildArgs) {
        this.stage = stage;
        this.run = run;
        this.mounts = mounts;
        this.buildArgs = buildArgs;
    }

    /** {@code as} has the step's user, folder and variables. */
    void apply(CommandDefaults as) {
        Object command = requireNonNullElse(run.script(), run.argv());
        List<Object> identity = StepKeys.commandIdentity(command, as);
        stage.step(
                run.mounts().isEmpty() && !run.offline()
                        ? identity
                        : List.of(identity, mounts.identity(), run.offline()),
                files -> execute(files, as));
    }

    private void execute(GuestFiles files, CommandDefaults as) {
        stage.prepareForCommand(as);
        List<String> argv = run.argv();
        if (run.script() != null) {
            files.write(ROOT, SCRIPT, new ByteArrayInputStream(run.script().getBytes(UTF_8)), OptionalInt.of(0755));
            argv = List.of(SCRIPT);
        }
        var env = new HashMap<>(buildArgs);
        env.keySet().removeIf(name -> !name.matches(PROXY_ARGS));
        env.putAll(as.env());
        env.putAll(mounts.secretVariables());
        try (var _ = mounts.lockCaches()) {
            mounts.mount();
            Stage.Outcome outcome = stage.execute(argv, as.withEnv(env), run.offline());
            // What a failed command has downloaded is worth keeping too.
            mounts.unmountAndSaveCaches();
            outcome.requireSuccess();
        }
        mounts.eraseCopiesOfSecrets();
    }
}
