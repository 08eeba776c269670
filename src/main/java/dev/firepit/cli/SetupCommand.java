package dev.firepit.cli;

import dev.firepit.image.InterpreterImage;
import dev.firepit.server.Setup;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import java.util.function.Consumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "setup", description = "Builds the guest kernel and the base image into the cache.")
final class SetupCommand implements Runnable {
    @Option(names = "--interpreter", description = "Also build the image of the template code-interpreter-v1.")
    boolean interpreter;

    @Override
    public void run() {
        var settings = Settings.load();
        Consumer<String> progress = line -> System.err.println("firepit: " + line);
        Setup setup = Setup.prepare(settings, progress);
        if (interpreter) {
            new InterpreterImage(settings, setup.image()).ensure(progress);
        }
        System.out.println("The guest image is ready in " + settings.path(Setting.CACHE_DIR) + ".");
    }
}
