package dev.firepit.app.server;

import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.ServerAddress;
import jakarta.inject.Singleton;
import java.net.URI;
import org.jboss.logging.Logger;

/** Publishes the server's address for client commands, and logs the host's warnings. Its cleanup runs last. */
@Singleton
record AddressPhase(PreparedHost host, URI url, Cgroups cgroups, ShutdownSteps shutdown) implements StartupPhase {
    private static final Logger LOG = Logger.getLogger(AddressPhase.class);

    @Override
    public void run() {
        DataFolder data = host.data();
        ServerAddress.publish(data, url);
        shutdown.add(() -> HostFiles.deleteEntry(data.serverAddress()));
        shutdown.add(
                host.mode() == ServerMode.SCRATCH
                        ? () -> HostTeardown.wipe(data)
                        : () -> HostTeardown.releaseIfUnused(data));
        logWarnings();
    }

    private void logWarnings() {
        host.setup().findings().stream()
                .filter(finding -> finding.level() == HostChecks.Level.WARNING)
                .forEach(finding -> LOG.warn(finding.text()));
        if (Cgroups.areAvailable() && !cgroups.areEnabled()) {
            LOG.warn("cgroup v2 is mounted but refused a group, so VMMs run with no CPU or memory limits");
        }
    }
}
