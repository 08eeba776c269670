package dev.firepit.app.server;

import dev.firepit.base.telemetry.Traces;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.tenant.audit.AuditLog;
import dev.firepit.tenant.usage.TrafficMeter;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;

/**
 * Loads the templates, and creates the services that must outlast every sandbox operation.
 *
 * @param pins created here, before anything can make a snapshot, because it notes where this server's own begin
 */
@Singleton
record ServicesPhase(
        TemplateService templates,
        Traces traces,
        AuditLog auditLog,
        EgressLog egressLog,
        TrafficMeter traffic,
        GatewayFactory gateways,
        SnapshotPins pins,
        ShutdownSteps shutdown)
        implements StartupPhase {

    @Override
    public void run() {
        templates.follow();
        shutdown.add(traces::close);
        shutdown.add(auditLog::flush);
        shutdown.add(egressLog::flush);
        shutdown.add(traffic::flush);
        shutdown.add(gateways::close);
    }
}
