package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.sandbox.SandboxRow.Status;
import dev.firepit.base.host.Ids;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.vm.machine.Machine;
import org.jspecify.annotations.Nullable;

/** What each state holds: a machine's folder or a snapshot, never both. */
final class Statuses {
    private Statuses() {}

    static Status running(Machine machine, @Nullable String notice) {
        return new Status(SandboxState.RUNNING.wireName(), machine.id(), null, null, notice, null);
    }

    static Status simulated() {
        return new Status(SandboxState.RUNNING.wireName(), Ids.next(), null, null, "simulated: it has no VM", null);
    }

    /** It has a notice only if the host paused it, for want of room. */
    static Status paused(Machine machine, @Nullable String notice) {
        return new Status(SandboxState.PAUSED.wireName(), machine.id(), null, null, notice, null);
    }

    static Status suspended(String snapshot) {
        return new Status(SandboxState.SUSPENDED.wireName(), null, snapshot, null, null, null);
    }

    /** Suspended until the next server, or another host, brings it back to that state. */
    static Status parked(String snapshot, Status before) {
        // One that the host paused for room was meant to go on.
        String resumeAs = before.notice() == null ? before.state() : SandboxState.RUNNING.wireName();
        return new Status(SandboxState.SUSPENDED.wireName(), null, snapshot, null, null, resumeAs);
    }

    static Status stopped(String machine) {
        return new Status(SandboxState.STOPPED.wireName(), machine, null, null, null, null);
    }

    static Status failed(Machine machine, String failure) {
        return failed(machine.id(), failure);
    }

    static Status failed(String machine, String failure) {
        return new Status(SandboxState.FAILED.wireName(), machine, null, failure, null, null);
    }
}
