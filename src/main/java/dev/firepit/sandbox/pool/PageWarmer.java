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
 * Takes a restored VM through what a create and a first command will ask of it. The pages that those touch are then
 * mapped, and under emulation their code is translated.
 */
public final class PageWarmer {
    private static final Optional<GuestIdentity> NOBODY = Optional.of(new GuestIdentity("warm"));

    /** The template is a tenant's, and every pool waits for this. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    private PageWarmer() {}

    /** Leaves it paused. */
    public static void perform(Machine machine, Template template) {
        machine.settle(NOBODY);
        runNothing(machine, template.blueprint().defaults().user());
        machine.pause();
        machine.resume();
        machine.guest().reset(NOBODY);
        machine.pause();
    }

    private static void runNothing(Machine machine, String user) {
        var spec = new ProcessSpec(
                List.of("/bin/true"), user, Optional.empty(), Map.of(), false, Optional.empty(), Optional.of(PATIENCE));
        try (ProcessOutput output = machine.guest().processes().startUnlisted(spec)) {
            output.next(PATIENCE);
        } catch (FirepitException e) {
            // An image may lack the program. Whether the VM is sound shows at the next step.
        }
    }
}
