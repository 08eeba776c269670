package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.sandbox.template.StartRun;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Runs a sandbox's start command again after a boot from its disk. The command is launched before the new VM is
 * committed, so that no crash can leave a sandbox without it. Its traffic queues until the sandbox's own gateway opens.
 * A command that fails never fails the boot, since the user needs the sandbox in order to repair it.
 */
@Singleton
final class StartAfterBoot {
    private static final int MAX_REASON_LENGTH = 300;

    /** A launch that nobody has waited for yet. The wait throws if the command fails. */
    private record Launch(Machine machine, Runnable awaitReady) {}

    private final LiveSandboxes live;
    private final SandboxStatusWriter statuses;
    private final NetworkPolicyService egress;
    private final Map<SandboxId, Launch> launches = new ConcurrentHashMap<>();

    StartAfterBoot(LiveSandboxes live, SandboxStatusWriter statuses, NetworkPolicyService egress) {
        this.live = live;
        this.statuses = statuses;
        this.egress = egress;
    }

    void launch(VmStarter.Owner owner, Machine machine) {
        StartCommand command = StartCommand.ofSandboxColumn(owner.defaults());
        if (command.isEmpty()) {
            return;
        }
        var run = new StartRun(
                machine,
                command,
                CommandDefaults.ofColumn(owner.defaults()),
                egress.placeholders(owner.id().tenant(), NetworkPolicy.ofColumn(owner.network())));
        var launch = new Launch(machine, launch(run));
        launches.put(owner.id(), launch);
        machine.attachToSlot(_ -> () -> launches.remove(owner.id(), launch));
    }

    private static Runnable launch(StartRun run) {
        try {
            run.launch();
            return () -> run.awaitReady(_ -> {});
        } catch (FirepitException e) {
            return () -> {
                throw new FirepitException(BUILD_FAILED, "it couldn't be launched: " + e.getMessage(), e);
            };
        }
    }

    /**
     * If the sandbox has just booted, waits until its start command is ready or has failed, and returns the sandbox as
     * it is then. Call it without the sandbox's lock, so that commands can look into a start that hangs.
     */
    Sandbox awaitReady(Sandbox sandbox) {
        SandboxId id = sandbox.id();
        Launch launch = launches.get(id);
        Optional<Activity> activity = live.activity(id);
        if (launch == null
                || activity.isEmpty()
                || !live.machine(id).equals(Optional.of(launch.machine))
                || !launches.remove(id, launch)) {
            return sandbox;
        }
        activity.get().begin();
        try {
            launch.awaitReady.run();
            return sandbox;
        } catch (FirepitException e) {
            // Any other error means that the guest was cut off, as by a suspend, which says nothing of the command.
            if (e.code() == BUILD_FAILED) {
                Cause.of(Cause.Type.GUEST)
                        .run(() -> statuses.report(id.value(), launch.machine.id(), "start_failed", notice(id, e)));
            }
            return live.sandbox(id);
        } finally {
            activity.get().end();
        }
    }

    /** Leaves out the command's output, since a key that may only read sees notices and events. */
    private static String notice(SandboxId id, FirepitException failure) {
        String reason = String.valueOf(failure.getMessage()).split(";", 2)[0];
        return "its start failed (%s); `firepit logs %s` shows the start command's output"
                .formatted(reason.substring(0, Math.min(reason.length(), MAX_REASON_LENGTH)), id);
    }
}
