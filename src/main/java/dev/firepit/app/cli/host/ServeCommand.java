package dev.firepit.app.cli.host;

import dev.firepit.app.doctor.ScratchProcess;
import dev.firepit.app.server.RunningServer;
import dev.firepit.app.server.Server;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.vmm.standin.StandInVmm;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code firepit serve} command. */
@Command(name = "serve", description = "Runs the server. Stopping it leaves sandboxes running.")
public final class ServeCommand implements Callable<Integer> {
    @Option(names = "--until-idle", description = "Exit after a long time with no running sandbox.")
    private boolean untilIdle;

    @Option(
            names = ScratchProcess.OPTION,
            hidden = true,
            description = "For doctor --full: serve its scratch folder, with its HTTPS server at this port.")
    private @Nullable Integer originPort;

    @Option(names = "--stand-in-vmm", hidden = true, description = "For benchmarks: each VM is this program.")
    private @Nullable Path standIn;

    @Option(names = "--stand-in-slots", hidden = true, description = "Each stand-in gets a real network and gateway.")
    private boolean standInSlots;

    @Override
    public Integer call() {
        var settings = Settings.load();
        if (originPort != null) {
            return ScratchProcess.serve(settings, originPort);
        }
        if (standIn != null) {
            return Server.runWithStandIn(settings, new StandInVmm.Options(standIn, standInSlots));
        }
        var idle = settings.background().idleExit();
        return Server.run(settings, untilIdle ? Optional.of(services -> awaitIdle(services, idle)) : Optional.empty());
    }

    private static void awaitIdle(RunningServer services, Duration idle) {
        LockSupport.parkNanos(idle.toNanos());
        while (!Thread.currentThread().isInterrupted()
                && (services.sandboxes().wereActiveWithin(idle)
                        || services.builds().anyInProgress())) {
            LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
        }
    }
}
