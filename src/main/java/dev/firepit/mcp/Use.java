package dev.firepit.mcp;

import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.sandbox.Access;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.telemetry.Call;
import dev.firepit.web.Exchange;
import java.util.Map;

/** One call of a tool. It is the only way from a tool to a sandbox, and finds none but those of the caller's key. */
record Use(Exchange exchange, Sandboxes sandboxes, Arguments arguments, Answer answer) {
    static final Parameter SANDBOX = Parameter.text("sandbox", "The sandbox's id.");

    /** The label whose value is the id of the key that may use a sandbox or a checkpoint. No call changes it. */
    private static final String OWNER = "firepit.mcp.key";

    Map<String, String> ownership() {
        return Map.of(OWNER, exchange.caller().key().id());
    }

    NetworkPolicy network() {
        return NetworkPolicy.ofColumn(exchange.caller().key().network());
    }

    SandboxId sandbox() {
        String named = arguments.required(SANDBOX);
        Call.concerns(named);
        var id = new SandboxId(exchange.tenant(), named);
        try {
            if (exchange.caller().key().id().equals(sandboxes.get(id).labels().get(OWNER))) {
                return id;
            }
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.SANDBOX_NOT_FOUND) {
                throw e;
            }
        }
        throw new FirepitException(ErrorCode.SANDBOX_NOT_FOUND, "you have no such sandbox; list_sandboxes shows yours");
    }

    Access open() {
        return sandboxes.open(sandbox());
    }

    /** Like {@link #sandbox}, once it runs. */
    SandboxId awake() {
        try (Access access = open()) {
            return access.sandbox().id();
        }
    }
}
