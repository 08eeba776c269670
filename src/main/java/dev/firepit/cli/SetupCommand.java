package dev.firepit.cli;

import dev.firepit.server.Setup;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import picocli.CommandLine.Command;

@Command(name = "setup", description = "Builds the guest kernel and the base image into the cache.")
final class SetupCommand implements Runnable {
    @Override
    public void run() {
        var settings = Settings.load();
        Setup.prepare(settings, line -> System.err.println("firepit: " + line));
        System.out.println("The guest image is ready in " + settings.path(Setting.CACHE_DIR) + ".");
    }
}
