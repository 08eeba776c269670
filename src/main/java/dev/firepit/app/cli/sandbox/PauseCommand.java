package dev.firepit.app.cli.sandbox;

import dev.firepit.http.api.request.NoOptions;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** The {@code firepit pause} command. */
@Command(name = "pause", description = "Holds sandboxes in memory, using no CPU.")
public final class PauseCommand implements Callable<Integer> {
    @Mixin
    StateChangeCommand stateChange = new StateChangeCommand();

    @Override
    public Integer call() {
        return stateChange.apply("pause", new NoOptions());
    }
}
