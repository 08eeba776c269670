package dev.firepit.cli;

import dev.firepit.client.ApiClient;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "resume", description = "Makes sandboxes run again.")
final class ResumeCommand implements Callable<Integer> {
    @Mixin
    Transition transition = new Transition();

    @Option(names = "--from-disk", description = "Boot from the saved disk, giving up the saved processes.")
    boolean fromDisk;

    @Override
    public Integer call() {
        return transition.apply("resume", ApiClient.object().put("fromDisk", fromDisk));
    }
}
