package dev.firepit.app.server;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import io.quarkus.runtime.ApplicationLifecycleManager;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.QuarkusApplication;
import io.quarkus.runtime.ShutdownEvent;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.function.Consumer;

/** Runs the phases from an open port to a ready server, and stops the server. Stopping leaves sandboxes running. */
@Singleton
final class ServerLifecycle implements QuarkusApplication {
    private final PreparedHost host;
    private final Instance<StartupPhase> phases;
    private final Provider<RunningServer> runningServer;
    private final ShutdownSteps shutdown;

    ServerLifecycle(
            PreparedHost host,
            Instance<StartupPhase> phases,
            Provider<RunningServer> runningServer,
            ShutdownSteps shutdown) {
        this.host = host;
        this.phases = phases;
        this.runningServer = runningServer;
        this.shutdown = shutdown;
    }

    @Override
    public int run(String... arguments) {
        try {
            switch (host.mode()) {
                case PARKING -> park();
                case JOINING -> joinFleet();
                case SERVING, SCRATCH -> {
                    RunningServer server = start();
                    host.job().ifPresentOrElse(job -> runJob(job, server), Quarkus::waitForExit);
                }
            }
            return 0;
        } catch (FirepitException e) {
            System.err.println("firepit: " + e.getMessage());
            return 1;
        }
    }

    /** Synchronized, like the other sequences of phases, so that a stop waits for the whole sequence. */
    private synchronized RunningServer start() {
        runPhase(AddressPhase.class);
        runPhase(CatalogPhase.class);
        runPhaseInFleet(BucketPhase.class);
        runPhase(TlsPhase.class);
        runPhase(ServicesPhase.class);
        runPhaseInFleet(MembershipPhase.class);
        runPhase(VolumeJobsPhase.class);
        runPhase(RecoveryPhase.class);
        runPhase(SmokeTestPhase.class);
        runPhase(ReclaimPhase.class);
        runPhase(ResumePhase.class);
        runPhase(HistoryJobsPhase.class);
        runPhase(SandboxJobsPhase.class);
        runPhase(TenantJobsPhase.class);
        runPhase(UsageJobsPhase.class);
        runPhase(GaugesPhase.class);
        runPhase(PoolJobsPhase.class);
        runPhaseInFleet(FleetJobsPhase.class);
        runPhase(ReadyPhase.class);
        return runningServer.get();
    }

    private synchronized void park() {
        runPhase(ParkCatalogPhase.class);
        runPhase(ParkPhase.class);
    }

    private synchronized void joinFleet() {
        runPhase(ReleaseStorePhase.class);
        runPhase(FleetJoinPhase.class);
    }

    /** Creates the phase and its services only here, so a service that can't be created fails with its own message. */
    private void runPhase(Class<? extends StartupPhase> phase) {
        phases.select(phase).get().run();
    }

    private void runPhaseInFleet(Class<? extends StartupPhase> phase) {
        if (host.isInFleet()) {
            runPhase(phase);
        }
    }

    private void runJob(Consumer<RunningServer> job, RunningServer server) {
        var running = new RunningJob();
        synchronized (this) {
            // A signal that came during the start would never interrupt the job.
            if (ApplicationLifecycleManager.isVmShuttingDown()) {
                return;
            }
            shutdown.add(running::interruptAndWait);
        }
        try (running) {
            job.accept(server);
        }
    }

    synchronized void stop(@Observes ShutdownEvent event) {
        try {
            shutdown.run();
        } catch (RuntimeException e) {
            PeriodicJob.logFailure("stopping", e);
        }
    }
}
