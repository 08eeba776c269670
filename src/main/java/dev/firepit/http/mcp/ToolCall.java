package dev.firepit.http.mcp;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.SandboxReferences;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import java.util.Map;

/**
 * One call of a tool. It is the only way from a tool to a sandbox, and it finds only sandboxes that belong to the
 * caller's key.
 */
record ToolCall(
        HttpExchange exchange,
        SandboxService sandboxes,
        SandboxReferences references,
        ToolArguments arguments,
        ToolResult result) {
    static final ToolParameter SANDBOX = ToolParameter.text("sandbox", "The sandbox's id or name.");

    /** The label whose value is the id of the key that may use a sandbox or a checkpoint. No call changes it. */
    private static final String OWNER = "firepit.mcp.key";

    Map<String, String> ownerLabels() {
        return Map.of(OWNER, exchange.caller().key().id());
    }

    NetworkPolicy network() {
        return NetworkPolicy.ofColumn(exchange.caller().key().network());
    }

    SandboxId sandbox() {
        SandboxId id = references.resolve(exchange, exchange.tenant(), arguments.required(SANDBOX));
        RequestContext.setSandbox(id.value());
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

    SandboxAccess open() {
        return sandboxes.open(sandbox());
    }

    /** Like {@link #sandbox}, but first wakes the sandbox if it is asleep. */
    SandboxId runningSandbox() {
        try (SandboxAccess access = open()) {
            return access.sandbox().id();
        }
    }
}
