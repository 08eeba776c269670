package dev.firepit.guest;

/** The guest's root filesystem, clean on its drive and taking no writes. Losing the connection thaws it too. */
public final class FrozenDisk implements AutoCloseable {
    private final Call call;

    FrozenDisk(Call call) {
        this.call = call;
        call.parse(reply -> reply.expect(Reply.Kind.OPENED));
    }

    /** Thaws it. Fails if the freeze may have ended early, in which case a copy made meanwhile isn't clean. */
    @Override
    public void close() {
        try (call) {
            call.send(new Request(Operation.THAW));
            call.finish();
        }
    }
}
