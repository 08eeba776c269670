package dev.firepit.sandbox.template;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ids;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.snapshot.Snapshot;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;

/** Runs a template's start command in a VM until it is ready. The build's network and secrets last only that long. */
@Singleton
public final class StartCommandRunner {

    private static final Duration SYNC_DEADLINE = Duration.ofMinutes(3);

    /** A start that is under way, which ends when {@code abort} is completed. */
    private record Run(TenantId tenant, CompletableFuture<FirepitException> abort) {}

    private final MachineService machines;
    private final NetworkPolicyService egress;
    private final GatewayFactory gateways;
    private final QuotaService quotas;

    private final Set<Run> running = ConcurrentHashMap.newKeySet();

    StartCommandRunner(
            MachineService machines, NetworkPolicyService egress, GatewayFactory gateways, QuotaService quotas) {
        this.machines = machines;
        this.egress = egress;
        this.gateways = gateways;
        this.quotas = quotas;
    }

    /**
     * Runs the start command in a VM that has just been restored, and leaves the VM ready for a sandbox's identity and
     * gateway. After a failure, the caller must destroy the VM.
     */
    public void runForSandbox(Machine machine, Template template) {
        try {
            resetGuest(machine);
            run(
                    machine,
                    template,
                    new BuildListener(
                            requireNonNullElseGet(template.build(), Ids::next), _ -> {}, new CompletableFuture<>()));
        } catch (FirepitException e) {
            throw e.code() == BUILD_FAILED ? failedToStart(template, e) : e;
        }
        machine.guest().sync(SYNC_DEADLINE);
        machine.reopenNetwork();
    }

    static FirepitException failedToStart(Template template, FirepitException cause) {
        String remedy = template.isBuiltIn()
                ? "try again, with more memory or vCPUs if it keeps failing"
                : "try again, or build it again, with startOnce (--start-once) if it can start only during a build";
        return new FirepitException(
                BUILD_FAILED,
                "the template %s starts anew for each sandbox, and failed to; %s: %s"
                        .formatted(template.reference(), remedy, cause.getMessage()),
                cause);
    }

    /** Runs the start command as for a sandbox, in a VM that is then destroyed, and returns how long it took. */
    public Duration runTrial(Snapshot snapshot, Template template, BuildListener listener) {
        try (var undo = new Undo()) {
            Machine machine = undo.add(machines.restore(snapshot), Machine::destroy);
            var _ = listener.stop().thenRun(machine.guest()::close);
            resetGuest(machine);
            long began = System.nanoTime();
            run(machine, template, listener);
            return Duration.ofNanos(System.nanoTime() - began);
        }
    }

    /** Resets the guest, which reseeds its kernel. A warm VM has no sandbox yet, so it gets a random host name. */
    private static void resetGuest(Machine machine) {
        machine.initialize(Optional.of(new GuestIdentity(Ids.next())));
    }

    /** Aborts the start commands whose host or tenant is out of space, since one can write until its disk is full. */
    public void abortIfOutOfRoom() {
        running.forEach(run -> {
            try {
                quotas.requireStorageSpace(run.tenant);
            } catch (FirepitException e) {
                run.abort.complete(e);
            }
        });
    }

    /** Runs the start command until it is ready. Then it closes the VM's network, and resets its open connections. */
    void run(Machine machine, Template template, BuildListener listener) {
        StartCommand command = template.spec().startup();
        // The guest enforces the readiness timeout, but can't be trusted to, so the host gives up a little later.
        var abort = new CompletableFuture<FirepitException>()
                .completeOnTimeout(
                        StartRun.neverReady(command, ""), command.timeoutSeconds() + StartRun.GRACE_SECONDS, SECONDS);
        var _ = abort.thenRun(machine.guest()::close);
        var run = new Run(template.tenant(), abort);
        running.add(run);
        try (var held = new Undo()) {
            PolicyEvaluator evaluator = egress.evaluatorFor(template.tenant(), command.network());
            machine.attachToSlot(
                    slot -> held.add(gateways.openForTemplate(listener.egressLog(), slot, evaluator), Runnable::run));
            var start = new StartRun(
                    machine,
                    command,
                    template.spec().defaults(),
                    egress.placeholders(template.tenant(), command.network()));
            start.launch();
            start.awaitReady(listener.output());
            // Disarm the abort, which would close the connection to a guest that is about to belong to a sandbox.
            if (!abort.cancel(false)) {
                throw abort.join();
            }
        } catch (FirepitException e) {
            throw abort.state() == Future.State.SUCCESS ? abort.resultNow() : e;
        } finally {
            abort.cancel(false);
            running.remove(run);
        }
    }
}
