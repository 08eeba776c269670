package dev.firepit.app.server;

import dev.firepit.base.concurrent.TriggeredJob;
import dev.firepit.base.settings.Settings;
import dev.firepit.sandbox.upkeep.UsageSampler;
import dev.firepit.tenant.usage.TrafficMeter;
import dev.firepit.tenant.usage.UsageService;
import jakarta.inject.Singleton;
import java.time.Duration;

/** Starts the jobs that record tenants' usage, and that delete the old records. */
@Singleton
record UsageJobsPhase(
        Settings settings,
        UsageSampler sampler,
        TrafficMeter traffic,
        UsageService usage,
        HousekeepingLock housekeeping,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {
    @Override
    public void run() {
        shutdown.add(sampler::beatLast);
        jobs.whenDue("recording that the VMs exist", sampler.beatTrigger(), sampler::beat);
        jobs.whenDue("recording traffic", traffic.flushTrigger(), traffic::flush);
        // This one waits for its first period, so that it doesn't slow the server's start.
        Duration period = settings.retention().usageSamplePeriod();
        shutdown.add(
                new TriggeredJob("recording storage", sampler.sampleTrigger(), period, sampler::sampleStorage)::close);
        jobs.repeatWhileBusy("expiring usage", 2000, housekeeping.onOneHost(usage::expire));
    }
}
