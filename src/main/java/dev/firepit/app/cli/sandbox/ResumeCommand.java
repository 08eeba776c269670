package dev.firepit.app.cli.sandbox;

import dev.firepit.http.api.sandbox.LifecycleResource.Resume;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code firepit resume} command. */
@Command(name = "resume", description = "Makes sandboxes run again.")
public final class ResumeCommand implements Callable<Integer> {
    @Mixin
    StateChangeCommand stateChange = new StateChangeCommand();

    @Option(names = "--from-disk", description = "Boot from the saved disk, giving up the saved processes.")
    boolean fromDisk;

    @Override
    public Integer call() {
        return stateChange.apply("resume", new Resume(fromDisk));
    }
}
