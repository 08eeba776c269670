package dev.firepit.sandbox.pool;

import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.ProcessSpec;
import dev.firepit.vm.machine.Machine;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Runs a restored VM through the steps of a create and a first command. The pages that those steps touch are then
 * already mapped and, under emulation, their code is already translated.
 */
public final class PageWarmer {
    private static final Optional<GuestIdentity> WARM_IDENTITY = Optional.of(new GuestIdentity("warm"));

    /** The wait is short because a tenant controls the template, and this holds a permit of the start queue. */
    private static final Duration COMMAND_TIMEOUT = Duration.ofSeconds(2);

    private PageWarmer() {}

    /** Warms the VM and leaves it paused. */
    public static void warm(Machine machine, Template template) {
        machine.initialize(WARM_IDENTITY);
        runTrue(machine, template.spec().defaults().user());
        machine.pause();
        machine.resume();
        machine.guest().reset(WARM_IDENTITY);
        machine.pause();
    }

    private static void runTrue(Machine machine, String user) {
        var spec = new ProcessSpec(
                List.of("/bin/true"),
                user,
                Optional.empty(),
                Map.of(),
                false,
                Optional.empty(),
                Optional.of(COMMAND_TIMEOUT));
        try (ProcessOutput output = machine.guest().processes().startUnlisted(spec)) {
            output.next(COMMAND_TIMEOUT);
        } catch (FirepitException e) {
            // The image may lack the program. If the VM itself is broken, the next step fails.
        }
    }
}
