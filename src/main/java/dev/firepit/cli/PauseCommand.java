package dev.firepit.cli;

import dev.firepit.client.ApiClient;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "pause", description = "Holds sandboxes in memory, using no CPU.")
final class PauseCommand implements Callable<Integer> {
    @Mixin
    Transition transition = new Transition();

    @Override
    public Integer call() {
        return transition.apply("pause", ApiClient.object());
    }
}
