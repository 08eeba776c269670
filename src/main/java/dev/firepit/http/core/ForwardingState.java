package dev.firepit.http.core;

/** Whether a request can still be forwarded to another host of the fleet, and whether it has been. */
public final class ForwardingState {
    private final RequestBodyReader body;
    private final ResponseWriter writer;
    private volatile boolean forwarded;

    ForwardingState(RequestBodyReader body, ResponseWriter writer) {
        this.body = body;
        this.writer = writer;
    }

    /** Whether the whole request is still available, and nothing has been answered. */
    public boolean isPossible() {
        return !forwarded && writer.canSetHeaders() && body.isReplayable();
    }

    /** Notes that another host has received the request. That host counts and audits it. */
    public void markForwarded() {
        forwarded = true;
    }

    public boolean wasForwarded() {
        return forwarded;
    }
}
