package dev.firepit.app.server;

import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.egress.webhook.WebhookDispatcher;
import dev.firepit.http.core.Authenticator;
import dev.firepit.sandbox.EventService;
import dev.firepit.sandbox.upkeep.PressureJob;
import dev.firepit.tenant.audit.AuditLog;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;
import java.time.Duration;

/** Starts the jobs for the audit log, events, expired keys, and the disk and memory that tenants use. */
@Singleton
record TenantJobsPhase(
        PreparedHost host,
        AuditLog auditLog,
        EventService events,
        WebhookDispatcher webhooks,
        Authenticator authenticator,
        StorageMeter storage,
        PressureJob pressure,
        HousekeepingLock housekeeping,
        BackgroundJobs jobs,
        ShutdownSteps shutdown)
        implements StartupPhase {

    @Override
    public void run() {
        jobs.whenDue("writing the audit log", auditLog.flushTrigger(), auditLog::flush);
        jobs.repeatWhileBusy("expiring the audit log", 2000, auditLog::expire);
        jobs.repeatWhileBusy("trimming events", 2000, housekeeping.onOneHost(events::trim));
        shutdown.add(webhooks::stop);
        jobs.whenDue("sending events to webhooks", webhooks.watch(), webhooks::dispatch);
        jobs.whenDue(
                "ending the streams of lapsed keys",
                authenticator.keyCheckTrigger(),
                authenticator::disconnectLapsedKeys);
        // In a fleet, a tenant can go over its quota on another host while this one is idle.
        Duration idlePause = host.isInFleet() ? Duration.ofSeconds(2) : ServerActivity.IDLE_PAUSE;
        jobs.repeatWhileBusy("measuring what tenants store", 500, idlePause, storage::refresh);
        shutdown.add(pressure.start());
    }
}
