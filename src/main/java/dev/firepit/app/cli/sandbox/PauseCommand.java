package dev.firepit.app.cli.sandbox;

import dev.firepit.app.client.ApiClient;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "pause", description = "Holds sandboxes in memory, using no CPU.")
public final class PauseCommand implements Callable<Integer> {
    @Mixin
    StateChangeCommand transition = new StateChangeCommand();

    @Override
    public Integer call() {
        return transition.apply("pause", ApiClient.object());
    }
}
