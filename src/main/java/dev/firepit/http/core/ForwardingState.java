package dev.firepit.http.core;

import dev.firepit.sandbox.SandboxId;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Where in a fleet a request belongs, whether it can still be forwarded there, and whether it has been. */
public final class ForwardingState {
    private final RequestBodyReader body;
    private final ResponseWriter writer;
    private volatile TargetHost destination = TargetHost.ANY_HOST;
    private volatile boolean forwarded;
    private final Map<String, SandboxId> resolvedNames = new ConcurrentHashMap<>();

    ForwardingState(RequestBodyReader body, ResponseWriter writer) {
        this.body = body;
        this.writer = writer;
    }

    public TargetHost destination() {
        return destination;
    }

    public void setDestination(TargetHost destination) {
        this.destination = destination;
    }

    /** The names that {@link SandboxReferences} has looked up for this request. */
    Map<String, SandboxId> resolvedNames() {
        return resolvedNames;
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
