package dev.firepit.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.interpreter.Interpreter;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.secret.Tokens;
import dev.firepit.tenant.Scope;
import dev.firepit.web.Domain;
import dev.firepit.web.Exchange;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.Map;

/** A sandbox as E2B's clients read it. Python's insist on every required field, null or not. */
@Singleton
final class Documents {
    /** The least that turns on every feature of the clients. */
    static final String ENVD_VERSION = "0.6.4";

    private static final String CLIENT_ID = "firepit";

    /** E2B has no way to say that a sandbox never expires. */
    private static final String NEVER = "2100-01-01T00:00:00Z";

    private final Domain domain;
    private final Tokens tokens;

    Documents(Domain domain, Tokens tokens) {
        this.domain = domain;
        this.tokens = tokens;
    }

    /** What a client needs to work with it. */
    ObjectNode connection(Exchange exchange, Sandbox sandbox) {
        String id = sandbox.id().value();
        // It is the only token that the clients send with their calls about the interpreter's contexts.
        boolean needsPortToken = !sandbox.ingress().open() || Interpreter.isIn(sandbox);
        ObjectNode connection = identity(sandbox).put("domain", domain.authority(exchange.request()));
        if (!exchange.caller().has(Scope.USE)) {
            return connection.putNull("trafficAccessToken");
        }
        return connection
                .put("envdAccessToken", tokens.of(Tokens.Use.ACCESS, id))
                .put("trafficAccessToken", needsPortToken ? tokens.of(Tokens.Use.PORTS, id) : null);
    }

    static ObjectNode listed(Sandbox sandbox) {
        return identity(sandbox)
                .put("startedAt", sandbox.createdAt().toString())
                .put(
                        "endAt",
                        sandbox.expiresAt() == null
                                ? NEVER
                                : sandbox.expiresAt().toString())
                .put("state", sandbox.state() == SandboxState.RUNNING ? "running" : "paused")
                .put("diskSizeMB", sandbox.size().diskMib())
                .putNull("pausedRetentionSeconds")
                .putNull("expiresAt")
                .set("metadata", Wire.tree(sandbox.labels()));
    }

    ObjectNode detail(Exchange exchange, Sandbox sandbox) {
        ObjectNode detail = listed(sandbox).setAll(connection(exchange, sandbox));
        boolean closed = sandbox.network().allow().isEmpty()
                && sandbox.network().profiles().isEmpty();
        detail.put("allowInternetAccess", closed ? Boolean.FALSE : null);
        detail.putObject("lifecycle")
                .put("onTimeout", sandbox.policy().suspendsOnExpiry() ? "pause" : "kill")
                .put("autoResume", sandbox.policy().wakes());
        return detail.set("network", NetworkOptions.describe(sandbox));
    }

    /** Those by which a program in E2B knows its sandbox, under the caller's own. */
    static Map<String, String> variables(Sandbox sandbox, Map<String, String> own) {
        var env = new HashMap<>(Map.of(
                "E2B_SANDBOX", "true", "E2B_SANDBOX_ID", sandbox.id().value(), "E2B_TEMPLATE_ID", sandbox.template()));
        env.putAll(own);
        return env;
    }

    private static ObjectNode identity(Sandbox sandbox) {
        return Wire.object()
                .put("sandboxID", sandbox.id().value())
                .put("templateID", sandbox.template())
                .put("alias", sandbox.template())
                .put("clientID", CLIENT_ID)
                .put("envdVersion", ENVD_VERSION)
                .put("cpuCount", sandbox.size().cpus())
                .put("memoryMB", sandbox.size().memoryMib());
    }
}
