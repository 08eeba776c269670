package dev.firepit.app.server;

import dev.firepit.base.catalog.tenant.AuditTable;
import dev.firepit.build.jobs.BuildService;
import dev.firepit.build.jobs.UploadService;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.tenant.keys.OperatorKey;
import dev.firepit.tenant.quotas.StartQueue;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.machine.PlatformResolver;
import dev.firepit.vm.machine.PreparedJailPool;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.net.URI;

/** The services of a ready server, for a job that runs in its process, such as the benchmark. */
@Singleton
public record RunningServer(
        URI url,
        OperatorKey operatorKey,
        SandboxService sandboxes,
        PoolService pools,
        TemplateService templates,
        BuildService builds,
        UploadService uploads,
        MachineService machines,
        MachineCapturer captures,
        SnapshotStore snapshots,
        PlatformResolver platforms,
        PreparedJailPool preparedJails,
        CertificateAuthority authority,
        NetworkPolicyService egress,
        GatewayFactory gateways,
        StartQueue queue,
        MemoryBudget budget,
        AuditTable audit) {
    public String apiKey() {
        return operatorKey.admin();
    }
}
