package dev.firepit.app.server;

import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.host.ServerAddress;
import dev.firepit.base.host.Systemd;
import dev.firepit.sandbox.Readiness;
import jakarta.inject.Singleton;
import java.net.URI;
import org.jboss.logging.Logger;

/** Opens the API, and tells systemd and the fleet that the server is ready. A stop undoes this first. */
@Singleton
record ReadyPhase(
        PreparedHost host, URI url, Readiness readiness, HostTable hosts, BackgroundJobs jobs, ShutdownSteps shutdown)
        implements StartupPhase {
    private static final Logger LOG = Logger.getLogger(ReadyPhase.class);

    @Override
    public void run() {
        shutdown.add(() -> readiness.set(false));
        readiness.set(true);
        LOG.infof("ready at %s", url);
        Systemd.notifyState("READY=1\nSTATUS=ready at " + url);
        Systemd.watchdog()
                .ifPresent(limit -> jobs.repeat("telling the watchdog", limit.toMillis() / 6, this::pingWatchdog));
        shutdown.add(() -> Systemd.notifyState("STOPPING=1"));
        if (host.isInFleet()) {
            shutdown.add(() -> hosts.setServing(false));
            hosts.setServing(true);
        }
    }

    /** Asks through the port, so that a stuck event loop counts as a stuck server. */
    private void pingWatchdog() {
        if (ServerAddress.responds(url)) {
            Systemd.notifyState("WATCHDOG=1");
        }
    }
}
