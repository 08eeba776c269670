package dev.firepit.sandbox.template;

import dev.firepit.base.error.Undo;
import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessOutput;
import dev.firepit.vm.agent.ProcessSpec;
import dev.firepit.vm.machine.Machine;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A VM that builds or starts a template. No sandbox owns it, so the next server reclaims it after a crash. */
public final class BuildVm implements AutoCloseable {
    private final Machine machine;
    private final Map<String, String> placeholders;
    private final Undo resources = new Undo();

    BuildVm(Machine machine, Map<String, String> placeholders) {
        this.machine = machine;
        this.placeholders = placeholders;
    }

    /** Registers a step to run after the VM has been destroyed. */
    public void whenClosed(Runnable step) {
        resources.add(step);
    }

    public Machine machine() {
        return machine;
    }

    public GuestFiles files() {
        return machine.guest().files();
    }

    /** Describes a command with the template's variables and the placeholders of its secrets. */
    public ProcessSpec spec(List<String> argv, CommandDefaults defaults, Optional<Duration> timeout) {
        return new ProcessSpec(
                argv,
                defaults.user(),
                Optional.ofNullable(defaults.workdir()),
                defaults.environment(List.of(placeholders)),
                false,
                Optional.empty(),
                timeout);
    }

    /** Like {@link #spec}, for a script in a login shell. */
    ProcessSpec script(String text, CommandDefaults defaults, Optional<Duration> timeout) {
        return spec(List.of(defaults.shell(files()), "-l", "-c", "--", text), defaults, timeout);
    }

    /** Runs a command that is hidden from the process list, and kills whatever it leaves running. */
    public ProcessEvent.Exit run(ProcessSpec spec, OutputLines outputLines) {
        try (ProcessOutput output = machine.guest().processes().startUnlisted(spec)) {
            return outputLines.follow(output);
        }
    }

    @Override
    public void close() {
        try (resources) {
            machine.destroy();
        }
    }
}
