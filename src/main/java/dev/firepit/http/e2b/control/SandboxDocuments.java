package dev.firepit.http.e2b.control;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.interpreter.Interpreter;
import dev.firepit.tenant.Scope;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.Map;

/** A sandbox as E2B's clients read it. Python's insist on every required field, null or not. */
@Singleton
public final class SandboxDocuments {
    /** The least that turns on every feature of the clients. */
    static final String ENVD_VERSION = "0.6.4";

    private static final String CLIENT_ID = "firepit";

    /** E2B has no way to say that a sandbox never expires. */
    private static final String NEVER = "2100-01-01T00:00:00Z";

    private final SandboxDomain domain;
    private final SandboxTokens tokens;

    SandboxDocuments(SandboxDomain domain, SandboxTokens tokens) {
        this.domain = domain;
        this.tokens = tokens;
    }

    /** What a client needs to work with it. */
    ObjectNode connection(HttpExchange exchange, Sandbox sandbox) {
        String id = sandbox.id().value();
        // It is the only token that the clients send with their calls about the interpreter's contexts.
        boolean needsPortToken = !sandbox.ingress().open() || Interpreter.isIn(sandbox);
        ObjectNode connection = identity(sandbox).put("domain", domain.authority(exchange.request()));
        if (!exchange.caller().has(Scope.USE)) {
            return connection.putNull("trafficAccessToken");
        }
        return connection
                .put("envdAccessToken", tokens.of(SandboxTokens.Use.ACCESS, id))
                .put("trafficAccessToken", needsPortToken ? tokens.of(SandboxTokens.Use.PORTS, id) : null);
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
                .set("metadata", E2bJson.tree(sandbox.labels()));
    }

    ObjectNode detail(HttpExchange exchange, Sandbox sandbox) {
        ObjectNode detail = listed(sandbox).setAll(connection(exchange, sandbox));
        boolean closed = sandbox.network().allow().isEmpty()
                && sandbox.network().profiles().isEmpty();
        detail.put("allowInternetAccess", closed ? Boolean.FALSE : null);
        detail.putObject("lifecycle")
                .put("onTimeout", sandbox.policy().suspendsOnExpiry() ? "pause" : "kill")
                .put("autoResume", sandbox.policy().wakes());
        return detail.set("network", NetworkTranslator.describe(sandbox));
    }

    /** Those by which a program in E2B knows its sandbox, under the caller's own. */
    public static Map<String, String> variables(Sandbox sandbox, Map<String, String> own) {
        var env = new HashMap<>(Map.of(
                "E2B_SANDBOX", "true", "E2B_SANDBOX_ID", sandbox.id().value(), "E2B_TEMPLATE_ID", sandbox.template()));
        env.putAll(own);
        return env;
    }

    private static ObjectNode identity(Sandbox sandbox) {
        return E2bJson.object()
                .put("sandboxID", sandbox.id().value())
                .put("templateID", sandbox.template())
                .put("alias", sandbox.template())
                .put("clientID", CLIENT_ID)
                .put("envdVersion", ENVD_VERSION)
                .put("cpuCount", sandbox.size().cpus())
                .put("memoryMB", sandbox.size().memoryMib());
    }
}
