package dev.firepit.server;

import dev.firepit.build.Builds;
import dev.firepit.build.Uploads;
import dev.firepit.catalog.AuditTable;
import dev.firepit.egress.Egress;
import dev.firepit.gateway.Gateways;
import dev.firepit.machine.Berths;
import dev.firepit.machine.Captures;
import dev.firepit.machine.Machines;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.machine.Platforms;
import dev.firepit.pool.Pools;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.secret.Authority;
import dev.firepit.snapshot.Snapshots;
import dev.firepit.template.Templates;
import dev.firepit.tenant.StartQueue;
import java.net.URI;

/** A server that is ready, as a job in its own process sees it. */
public record Live(
        URI url,
        String apiKey,
        Sandboxes sandboxes,
        Pools pools,
        Templates templates,
        Builds builds,
        Uploads uploads,
        Machines machines,
        Captures captures,
        Snapshots snapshots,
        Platforms platforms,
        Berths berths,
        Authority authority,
        Egress egress,
        Gateways gateways,
        StartQueue queue,
        MemoryBudget budget,
        AuditTable audit) {}
