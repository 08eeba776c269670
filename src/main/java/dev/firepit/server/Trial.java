package dev.firepit.server;

import static dev.firepit.error.ErrorCode.HOST_FAULT;

import dev.firepit.catalog.TenantId;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.Identity;
import dev.firepit.guest.ProcessOutput;
import dev.firepit.guest.ProcessSpec;
import dev.firepit.host.Chore;
import dev.firepit.machine.Machine;
import dev.firepit.pool.Pools;
import dev.firepit.template.Templates;
import dev.firepit.template.Transcript;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Shows that this version can run a command in a sandbox, without a record in the catalog. */
@Singleton
final class Trial {
    private static final Duration DEADLINE = Duration.ofMinutes(3);

    private final Templates templates;
    private final Pools pools;

    Trial(Templates templates, Pools pools) {
        this.templates = templates;
        this.pools = pools;
    }

    /** A host that is full passes: only a server that is up can make room. */
    void run() {
        try {
            runCommand();
        } catch (FirepitException e) {
            if (!e.code().meansFull()) {
                throw e;
            }
            Chore.report("going on without a trial", e);
        }
    }

    private void runCommand() {
        Machine machine = pools.take(TenantId.DEFAULT, templates.base(), Size.DEFAULT, new Identity("trial"));
        var spec = new ProcessSpec(
                List.of("/bin/true"),
                "root",
                Optional.empty(),
                Map.of(),
                false,
                Optional.empty(),
                Optional.of(DEADLINE));
        try (ProcessOutput output = machine.guest().processes().startUnlisted(spec)) {
            int status = new Transcript(_ -> {}).follow(output).exitCode();
            if (status != 0) {
                throw new FirepitException(
                        HOST_FAULT, "/bin/true exited with status %d in a sandbox".formatted(status));
            }
        } finally {
            machine.destroy();
        }
    }
}
