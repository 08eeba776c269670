package dev.firepit.app.cli.host;

import dev.firepit.app.server.HostSetup;
import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.Systemd;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.LoopDevice;
import dev.firepit.base.store.Store;
import dev.firepit.vm.image.ExtendedImage;
import dev.firepit.vm.image.FirecrackerRelease;
import dev.firepit.vm.image.GuestImages;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code firepit setup} command. */
@Command(name = "setup", description = "Builds the guest kernel and the base image into the cache.")
public final class SetupCommand implements Runnable {
    @Option(names = "--interpreter", description = "Also build the image of the template code-interpreter-v1.")
    boolean interpreter;

    @Option(names = "--docker", description = "Also build the image of the template docker.")
    boolean docker;

    @Option(names = "--store", description = "Also make the data folder and its store.")
    boolean store;

    @Option(
            names = "--print",
            paramLabel = "PART",
            description = "Only get guest or firecracker, for another host, and print its folder.")
    @Nullable
    Part print;

    enum Part {
        GUEST,
        FIRECRACKER
    }

    @Override
    public void run() {
        var settings = Settings.load();
        Consumer<String> progress = line -> System.err.println("firepit: " + line);
        if (print != null) {
            if (interpreter || docker || store) {
                throw FirepitException.invalid("--print", "goes with no other option");
            }
            Path file = switch (print) {
                case GUEST -> new GuestImages(settings).ensure(progress).kernel();
                case FIRECRACKER ->
                    FirecrackerRelease.ensure(settings, progress).firecracker();
            };
            System.out.println(file.getParent());
            return;
        }
        HostSetup setup = HostSetup.prepare(settings, progress);
        if (interpreter) {
            ExtendedImage.interpreter(settings, setup.image()).ensure(progress);
        }
        if (docker) {
            ExtendedImage.docker(settings, setup.image()).ensure(progress);
        }
        if (store) {
            var data = DataFolder.of(settings);
            FolderFormat.requireUsable(data);
            Store.create(settings);
            if (Systemd.managesFolder(data) && Files.exists(data.loopFile())) {
                // The mount unit has no way to ask for a sector size.
                LoopDevice.attachIfSectorsAreLarge(data.loopFile());
            }
        }
        System.out.println(
                "The guest image is ready in " + setup.image().kernel().getParent() + ".");
    }
}
