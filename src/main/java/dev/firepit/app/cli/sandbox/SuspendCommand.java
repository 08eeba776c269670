package dev.firepit.app.cli.sandbox;

import dev.firepit.http.api.sandbox.LifecycleResource.Suspend;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code firepit suspend} command. */
@Command(name = "suspend", description = "Puts sandboxes on the disk, and frees their memory.")
public final class SuspendCommand implements Callable<Integer> {
    @Mixin
    StateChangeCommand stateChange = new StateChangeCommand();

    @Option(names = "--no-memory", description = "Keep only the disk, so that it resumes by booting.")
    boolean noMemory;

    @Override
    public Integer call() {
        return stateChange.apply("suspend", new Suspend(!noMemory));
    }
}
