package dev.firepit.app.server;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.OutputLines;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.ProcessSpec;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Shows that this version can run a command in a sandbox, without a record in the catalog. */
@Singleton
final class SmokeTest {
    private static final Duration DEADLINE = Duration.ofMinutes(3);

    private final TemplateService templates;
    private final PoolService pools;

    SmokeTest(TemplateService templates, PoolService pools) {
        this.templates = templates;
        this.pools = pools;
    }

    /** A host that is full passes, because only a running server can free space. */
    void run() {
        try {
            runCommand();
        } catch (FirepitException e) {
            if (!e.code().isOutOfCapacity()) {
                throw e;
            }
            PeriodicJob.logFailure("going on without a trial", e);
        }
    }

    private void runCommand() {
        Machine machine;
        try (var afterCreate = new Undo()) {
            machine = pools.take(
                    TenantId.DEFAULT, templates.base(), VmSize.DEFAULT, new GuestIdentity("trial"), afterCreate);
        }
        var spec = new ProcessSpec(
                List.of("/bin/true"),
                "root",
                Optional.empty(),
                Map.of(),
                false,
                Optional.empty(),
                Optional.of(DEADLINE));
        try (ProcessOutput output = machine.guest().processes().startUnlisted(spec)) {
            int status = new OutputLines(_ -> {}).follow(output).exitCode();
            if (status != 0) {
                throw new FirepitException(
                        HOST_FAULT, "/bin/true exited with status %d in a sandbox".formatted(status));
            }
        } finally {
            machine.destroy();
        }
    }
}
