package dev.firepit.app.server;

import dev.firepit.http.core.Authenticator;
import dev.firepit.sandbox.EventService;
import dev.firepit.sandbox.upkeep.PressureMonitor;
import dev.firepit.tenant.audit.AuditLog;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;

/** Starts the periodic jobs for the audit log, events, expired keys, and the disk and memory that tenants use. */
@Singleton
record TenantJobsPhase(
        AuditLog auditLog,
        EventService events,
        Authenticator authenticator,
        StorageMeter storage,
        PressureMonitor pressure,
        HousekeepingLock housekeeping,
        BackgroundJobs jobs)
        implements StartupPhase {

    @Override
    public void run() {
        jobs.repeat("writing the audit log", 250, auditLog::flush);
        jobs.repeat("expiring the audit log", 2000, auditLog::expire);
        jobs.repeat("trimming events", 2000, housekeeping.onOneHost(events::trim));
        jobs.repeat("ending the streams of lapsed keys", 1000, authenticator::disconnectLapsedKeys);
        jobs.repeat("measuring what tenants store", 500, storage::refresh);
        jobs.repeat("watching the room on the host", 100, pressure::sweep);
        jobs.repeat("releasing sandboxes", 1000, pressure::resumeOne);
    }
}
