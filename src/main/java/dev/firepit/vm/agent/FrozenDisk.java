package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;

/**
 * A freeze of the guest's root filesystem, which is consistent on its drive and accepts no writes meanwhile. Losing the
 * connection also ends the freeze.
 */
public final class FrozenDisk implements AutoCloseable {
    private final AgentCall call;

    FrozenDisk(AgentCall call) {
        this.call = call;
        call.parse(reply -> reply.expect(ReplyFrame.Kind.OPENED));
    }

    /** Fails if the host has dropped the connection, which ends the freeze. It asks nothing of the guest. */
    public void requireConnected() {
        if (call.connection().isAborted()) {
            throw new FirepitException(
                    ErrorCode.GUEST_FAULT, "the connection to the guest ended while its disk was frozen; try again");
        }
    }

    /** Thaws it. Fails if the freeze may have ended early, in which case a copy made meanwhile isn't clean. */
    @Override
    public void close() {
        try (call) {
            call.send(new RequestFrame(AgentOperation.THAW));
            call.finish();
        }
    }
}
